namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.New, "IOFlowPolicy", SupportsShouldProcess = true)]
[OutputType(typeof(Policy))]
public sealed class NewPolicyCommand : PolicyCmdlet
{
    [Parameter(Position = 0, Mandatory = true, HelpMessage = "A name that no other policy has.")]
    public string Name { get; set; } = "";

    [Parameter(HelpMessage = "Its id, by which usage is kept. The default is a new one.")]
    public Guid? PolicyId { get; set; }

    private protected override void Run() =>
        Edit(
            document =>
            {
                if (document.FindPolicy(Name) is not null)
                {
                    string message = $"There is already a policy '{Name}'; change it with Set-IOFlowPolicy.";
                    throw new Failure("Exists", ErrorCategory.ResourceExists, message);
                }

                JObject policy = new() { ["name"] = Name };
                policy.Put("id", PolicyId?.ToString());
                if (BuildMatch(document, HasInput ? Input : null) is { } match)
                {
                    policy["match"] = match;
                }

                SetKeys(document, policy);
                if (!Place(document, policy))
                {
                    Breadth.Insert(document.Policies, policy);
                }
            },
            document => [new Policy(document.PolicyNamed(Name.Trim()))]
        );
}
