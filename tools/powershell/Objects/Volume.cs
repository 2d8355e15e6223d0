using System.Collections;

namespace IOFlow.PowerShell;

/// <summary>What a policy file calls a share: its declaration, its capacity, and the sum of its flows.</summary>
public sealed class Volume
{
    private readonly JToken _status;
    private readonly JToken? _declared;
    private readonly Flow[] _flows;

    internal Volume(JToken status, JToken? declared, IEnumerable<Flow> flows) =>
        (_status, _declared, _flows) = (status, declared, [.. flows]);

    public string Name => _status.Text("name");

    public string? Path => (string?)_declared?["path"];

    public string Status =>
        _flows.Any(flow => flow.Status == "LostCommunication") ? "LostCommunication"
        : _flows.Any(flow => flow.Status == "InsufficientThroughput") ? "InsufficientThroughput"
        : "Ok";

    public double IOPS => Math.Round(_flows.Sum(flow => flow.InitiatorIOPS), 1);

    public double Bandwidth => _flows.Sum(flow => flow.InitiatorBandwidth);

    /// <summary>The mean time in the device, in milliseconds.</summary>
    public double Latency =>
        _flows.Sum(flow => flow.RequestsPerSecond) is > 0 and var requests
            ? Math.Round(_flows.Sum(flow => flow.DeviceLatency * flow.RequestsPerSecond) / requests, 3)
            : 0;

    public double CapacityIops => _status.Number("capacityIops");

    public ulong CapacityIOBandwidth => (ulong)_status.Number("capacityBytesPerSecond");

    public double ReservedPercent => Math.Round(100 * _status.Number("reserved"), 2);

    public bool FloorsVerified => _status.Flag("floorsVerified");

    public bool IsCalibrated => _status.Flag("calibrated");

    public bool IsDeclared => _declared is not null;

    public TimeSpan? Threshold => Quantities.Duration(_declared, "threshold");

    public Enforcement Enforce => Choices.Read<Enforcement>(_declared, "enforce") ?? Enforcement.Auto;

    /// <summary>Its path, by the host of each stage.</summary>
    public Hashtable Locations =>
        new(_status.Entries("locations").ToDictionary(host => host.Name, host => (string?)host.Value), Names.Comparer);

    public override string ToString() => Name;
}
