namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowQueue")]
[OutputType(typeof(Queue))]
public sealed class GetQueueCommand : FlowCmdlet
{
    [Parameter(HelpMessage = "Only at the stages of these hosts.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? HostName { get; set; }

    private protected override void Run() =>
        WriteAll(Flows().SelectMany(flow => flow.Queues).Where(queue => Names.Pass(HostName, queue.HostName)));
}
