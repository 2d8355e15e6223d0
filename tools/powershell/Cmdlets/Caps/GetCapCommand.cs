namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowCap")]
[OutputType(typeof(Cap))]
public sealed class GetCapCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Only the caps that list such a name among their VMs.")]
    [Alias("InitiatorName")]
    [ArgumentCompleter(typeof(VMCompleter))]
    [SupportsWildcards]
    public string[]? VMName { get; set; }

    private protected override void Run() =>
        WriteAll(
            ReadDocument()
                .Caps.Where(cap => VMName is null || Matches.VmsOf(cap).Any(vm => Names.Pass(VMName, vm)))
                .Select(cap => new Cap(cap))
        );
}
