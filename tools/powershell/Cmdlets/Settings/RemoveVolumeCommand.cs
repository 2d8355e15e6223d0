namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowVolume", SupportsShouldProcess = true)]
public sealed class RemoveVolumeCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Declared shares' or volumes' names.")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Volumes from Get-IOFlowVolume.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        IEnumerable<string> piped = Input.Select(Piped.NameOf<Volume>);
        Edit(document =>
            Array.ForEach(
                Targets.Among("declared volume", document.Shares.Properties(), entry => entry.Name, Name, piped),
                entry => entry.Remove()
            )
        );
    }
}
