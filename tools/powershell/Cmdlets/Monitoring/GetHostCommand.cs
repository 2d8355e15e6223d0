namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowHost")]
[OutputType(typeof(HostStatus))]
public sealed class GetHostCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Hosts' names.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    private protected override void Run()
    {
        IEnumerable<HostStatus> hosts = Get("status")
            .Items("stages")
            .GroupBy(stage => stage.Text("host"), Names.Comparer)
            .Select(stages => new HostStatus(stages));
        WriteAll(Find("host", hosts, host => host.Name, Name));
    }
}
