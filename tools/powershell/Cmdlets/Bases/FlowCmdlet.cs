namespace IOFlow.PowerShell;

/// <summary>The filters that flows and their queues share.</summary>
public abstract class FlowCmdlet : InitiatorCmdlet
{
    [Parameter(HelpMessage = "Only for IO that starts on these hosts.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? InitiatorNodeName { get; set; }

    [Parameter(HelpMessage = "Only for IO that these file servers serve.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? StorageNodeName { get; set; }

    [Parameter(HelpMessage = "Only on these shares or volumes.")]
    [Alias("Share")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    [SupportsWildcards]
    public string[]? Volume { get; set; }

    [Parameter(HelpMessage = "Only for flows with one of these. UnknownPolicyId is taken, but no flow has it.")]
    [ValidateSet(
        "Ok",
        "InsufficientThroughput",
        "UnknownPolicyId",
        "LostCommunication",
        "CeilingExceeded",
        "LatencyMissed",
        "ScanFailed"
    )]
    public string[]? Status { get; set; }

    private protected IEnumerable<Flow> Flows()
    {
        Func<string, string, string, bool> passes = Filter();
        return from row in Get("flows").Items("flows")
               let flow = new Flow(row)
               where
                   passes(flow.InitiatorName, flow.PolicyName, flow.FilePath)
                   && Names.Pass(InitiatorNodeName, flow.InitiatorNodeName)
                   && Names.Pass(StorageNodeName, flow.StorageNodeName)
                   && Names.Pass(Volume, flow.Volume)
                   && Names.Pass(Status, flow.Status)
               select flow;
    }
}
