namespace IOFlow.PowerShell;

/// <summary>One flow at one stage. Latency is in milliseconds, and counts are since the stage first saw the flow.</summary>
public sealed class Queue
{
    private readonly Flow _flow;
    private readonly JToken _queue;

    internal Queue(Flow flow, JToken queue) => (_flow, _queue) = (flow, queue);

    public string InitiatorName => _flow.InitiatorName;

    public string User => _flow.User;

    public string FilePath => _flow.FilePath;

    public string Volume => _flow.Volume;

    public string PolicyName => _flow.PolicyName;

    public string HostName => _queue.Text("host");

    public string Stage => _queue.Text("stage");

    public string Role => _queue.Text("role");

    public double RequestsPerSecond => _queue.Number("iops");

    public double HeldLatency => _queue.Number("heldMs");

    public double HeldLatencyP99 => _queue.Number("heldP99Ms");

    public double BelowLatency => _queue.Number("belowMs");

    public double BelowLatencyP99 => _queue.Number("belowP99Ms");

    public long Held => _queue.Whole("heldNow");

    public long InFlight => _queue.Whole("inFlightNow");

    public bool IsPastSize => _queue.Flag("queuePastSize");

    public long Requests => _queue.Whole("requests");

    public long Bytes => _queue.Whole("bytes");

    public long ForcedReleases => _queue.Whole("forcedReleases");

    public long Cancelled => _queue.Whole("cancelled");

    public long Scans => _queue.Whole("scans");

    public long Detections => _queue.Whole("detections");

    public long FailedScans => _queue.Whole("failedScans");

    public long Dropped => _queue.Whole("dropped");

    public override string ToString() => _flow.ToString();
}
