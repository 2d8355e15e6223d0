namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Set, "IOFlowPolicy", SupportsShouldProcess = true)]
[OutputType(typeof(Policy))]
public sealed class SetPolicyCommand : PolicyCmdlet
{
    [Parameter(Position = 0, HelpMessage = "The policies to change. They can also be piped in.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(HelpMessage = "The policies to change, by id.")]
    public Guid[]? PolicyId { get; set; }

    [Parameter(HelpMessage = "Renames it. It keeps its id, its usage and its children.")]
    public string? NewName { get; set; }

    [Parameter(HelpMessage = "Removes these settings, before any others are set.")]
    [ValidateSet(
        "Match",
        "ParentPolicy",
        "Minimum",
        "Maximum",
        "Weight",
        "Priority",
        "Latency",
        "Gears",
        "Burst",
        "Spare",
        "Route",
        "Mark"
    )]
    public string[]? Clear { get; set; }

    [Parameter(HelpMessage = "Returns the changed policies.")]
    public SwitchParameter PassThru { get; set; }

    private protected override void Run()
    {
        bool isNamed = Name is not null || PolicyId is not null;
        PSObject[] vms = [.. Input.Where(item => !item.Is<Policy>())];
        if (!isNamed && (!HasInput || vms.Length > 0))
        {
            throw Failure.BadInput("Give -Name or -PolicyId, or pipe in policies.");
        }

        bool takesVms = vms.Length > 0 || (isNamed && HasInput && Input.Count == 0);
        HashSet<string> changed = [];
        Edit(
            document =>
            {
                JObject[] policies = Targets.Policies(document, Name, PolicyId, Input.Where(Piped.Is<Policy>));
                changed = [.. policies.Select(policy => policy.Text("id"))];
                JObject[] unmatched = [.. policies.Where(policy => policy.Items("match").Length == 0)];
                foreach (JObject policy in policies)
                {
                    Change(document, policy, takesVms ? vms : null);
                }

                Breadth.Move(document.Policies, unmatched.Where(policy => policy.Items("match").Length > 0));
                Place(document, policies);
                Rename(document, policies);
            },
            PassThru
                ? document =>
                    document
                        .Policies.Where(policy => changed.Contains(policy.Text("id")))
                        .Select(policy => new Policy(policy))
                : null
        );
    }

    private static string[] KeysOf(string setting) =>
        setting.ToLowerInvariant() switch
        {
            "parentpolicy" => ["parent"],
            "minimum" => ["min"],
            "maximum" => ["max"],
            "route" => ["route", "unscanned"],
            string key => [key],
        };

    private void Change(Document document, JObject policy, PSObject[]? vms)
    {
        foreach (string key in (Clear ?? []).SelectMany(KeysOf))
        {
            policy.Remove(key);
        }

        if (BuildMatch(document, vms, policy.Items("match")) is { } match)
        {
            policy["match"] = match;
        }

        SetKeys(document, policy);
    }

    private void Rename(Document document, JObject[] policies)
    {
        foreach (JObject policy in NewName is null ? [] : policies)
        {
            foreach (
                JToken child in document.Policies.Where(child => Names.Same(child.Text("parent"), policy.Text("name")))
            )
            {
                child["parent"] = NewName;
            }

            policy["name"] = NewName;
        }
    }
}
