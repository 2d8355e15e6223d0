namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Add, "IOFlowPolicyMember", SupportsShouldProcess = true)]
public sealed class AddPolicyMemberCommand : MatchCmdlet
{
    [Parameter(Position = 0, Mandatory = true, HelpMessage = "The policy, or its name.")]
    [Alias("Policy")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string Name { get; set; } = "";

    private protected override void Run()
    {
        JToken? ahead = null;
        Edit(document =>
        {
            JObject policy = document.PolicyNamed(Name);
            JObject added = (JObject)policy.DeepClone();
            added["match"] = RequireMatch(document);
            JToken[] before = policy.Items("match");
            policy["match"] = Matches.Join([.. before, .. added.Items("match")]);
            Breadth.Move(document.Policies, before.Length == 0 ? [policy] : []);
            ahead = policy.BeforeSelf().FirstOrDefault(other => Breadth.TakesFrom(other, added));
        });
        if (ahead is not null)
        {
            WriteWarning(
                $"The policy '{ahead.Text("name")}' comes first, and keeps what it fits. Remove the member from it, or move '{Name}' with Set-IOFlowPolicy -Before."
            );
        }
    }
}
