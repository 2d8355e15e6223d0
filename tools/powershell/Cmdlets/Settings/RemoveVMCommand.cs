namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowVM", SupportsShouldProcess = true)]
public sealed class RemoveVMCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Declared VMs' names.")]
    [ArgumentCompleter(typeof(VMCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Declarations from Get-IOFlowVM.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        IEnumerable<string> piped = Input.Select(Piped.NameOf<DeclaredVM>);
        Edit(document =>
            Array.ForEach(
                Targets.Among("declared VM", document.Vms.Properties(), entry => entry.Name, Name, piped),
                entry => entry.Remove()
            )
        );
    }
}
