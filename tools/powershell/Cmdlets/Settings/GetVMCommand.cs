namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowVM")]
[OutputType(typeof(DeclaredVM))]
public sealed class GetVMCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Declared VMs' names.")]
    [ArgumentCompleter(typeof(VMCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    private protected override void Run() =>
        WriteAll(
            Find("declared VM", ReadDocument().Vms.Properties().Select(vm => new DeclaredVM(vm)), vm => vm.Name, Name)
        );
}
