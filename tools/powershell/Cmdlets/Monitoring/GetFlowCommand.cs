namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowFlow")]
[OutputType(typeof(Flow))]
public sealed class GetFlowCommand : FlowCmdlet
{
    private protected override void Run() => WriteAll(Flows());
}
