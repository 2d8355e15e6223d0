namespace IOFlow.PowerShell;

/// <summary>As in Windows Storage QoS, IOPS are normalized, bandwidth is in bytes a second, and latency in milliseconds.</summary>
public sealed class Flow
{
    private readonly JToken _flow;

    internal Flow(JToken flow) => _flow = flow;

    /// <summary>Empty for traffic that is no VM's.</summary>
    public string InitiatorName => _flow.Text("vm");

    public string InitiatorNodeName => _flow.Text("host");

    public string StorageNodeName => Servers.FirstOrDefault().Text("host");

    public string User => _flow.Text("user");

    /// <summary>The disk's file name alone, since a flow follows its disk from folder to folder.</summary>
    public string FilePath => _flow.Text("disk");

    public string Volume => _flow.Text("share");

    public string PolicyName => _flow.Text("policy");

    public string Status => _flow.Text("status");

    public string Cause => _flow.Text("cause");

    public string Limit => _flow.Text("limit");

    public string LimitStage => _flow.Text("limitStage");

    public double InitiatorIOPS => _flow.Number("normalizedIops");

    public double InitiatorBandwidth => _flow.Number("bytesPerSecond");

    public double InitiatorLatency => Math.Round(HeldLatency + NetworkLatency + DeviceLatency, 3);

    public double? StorageNodeIOPS => AtServers(InitiatorIOPS);

    public double? StorageNodeBandwidth => AtServers(InitiatorBandwidth);

    public double? StorageNodeLatency =>
        Servers.Max(stage => (double?)stage.Number("heldMs") + stage.Number("belowMs"));

    public double RequestsPerSecond => _flow.Number("iops");

    public double HeldLatency => _flow.Number("heldMs");

    public double NetworkLatency => _flow.Number("transitMs");

    public double DeviceLatency => _flow.Number("deviceMs");

    public double DevicePercent => Math.Round(100 * _flow.Number("deviceTime"), 2);

    public double? LatencyTarget => Target?.Number("targetMs");

    public double? LatencyMetPercent => 100 * Target?.Number("attainment");

    public string LatencyBlame => Target.Text("blame");

    public int? Gear => (int?)_flow["gear"];

    public double? BurstSeconds => (double?)_flow["burstSeconds"];

    public double? WouldHoldPerSecond => (double?)_flow["wouldHoldIops"];

    public bool IsNetwork => _flow.Flag("isNetwork");

    internal IEnumerable<Queue> Queues => _flow.Items("stages").Select(stage => new Queue(this, stage));

    private JObject? Target => _flow["latency"] as JObject;

    private IEnumerable<JToken> Servers => _flow.Items("stages").Where(stage => stage.Text("role") == "server");

    public override string ToString() =>
        InitiatorName.Length > 0 ? InitiatorName : $"{User}@{InitiatorNodeName}".TrimEnd('@');

    // A stage's row counts requests, which are taken to have the flow's mean size.
    private double? AtServers(double rate) =>
        !Servers.Any() ? null
        : RequestsPerSecond == 0 ? 0
        : Math.Round(rate * Servers.Sum(stage => stage.Number("iops")) / RequestsPerSecond, 1);
}
