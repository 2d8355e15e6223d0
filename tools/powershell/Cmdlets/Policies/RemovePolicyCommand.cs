namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowPolicy", SupportsShouldProcess = true)]
public sealed class RemovePolicyCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "The policies to remove.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(HelpMessage = "The policies to remove, by id.")]
    public Guid[]? PolicyId { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Policies from Get-IOFlowPolicy.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name ?? (object?)PolicyId);
        Edit(document => Array.ForEach(Targets.Policies(document, Name, PolicyId, Input), policy => policy.Remove()));
    }
}
