using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>Everything that a scenario file says. A name that refers to something is spelled as its declaration.</summary>
/// <param name="Warmup">The start of each phase, which its figures leave out.</param>
/// <param name="Tick">Of the stages' timers.</param>
/// <param name="Shares">Each share's device.</param>
/// <param name="Events">In order of time.</param>
public sealed record Scenario(
    string Name,
    TimeSpan Duration,
    TimeSpan Warmup,
    Stages Stages,
    TimeSpan ControlDelay,
    TimeSpan Tick,
    PolicySet Policy,
    IReadOnlyDictionary<string, DeviceSpec> Devices,
    IReadOnlyDictionary<string, string> Shares,
    IReadOnlyDictionary<string, HostSpec> Hosts,
    IReadOnlyDictionary<string, VmSpec> Vms,
    IReadOnlyDictionary<string, WorkloadSpec> Workloads,
    IReadOnlyList<EventSpec> Events
)
{
    /// <summary>Of the time series. Events fall on its multiples.</summary>
    public static TimeSpan Step { get; } = TimeSpan.FromMilliseconds(10);

    /// <summary>The shares on which <c>ioflow calibrate</c> has been run.</summary>
    public IReadOnlyList<string> Calibrated { get; init; } = [];

    /// <summary>What the controller is told, which need not be what is modelled.</summary>
    public Topology Topology { get; init; } = Topology.Empty;

    /// <summary>For the servers whose own link is modelled.</summary>
    public IReadOnlyDictionary<string, ServerLink> ServerLinks { get; init; } = new Dictionary<string, ServerLink>();

    /// <summary>By name. Events start and stop it like a workload, and results show it like a group.</summary>
    public IReadOnlyDictionary<string, TrafficSpec> Traffic { get; init; } = new Dictionary<string, TrafficSpec>();

    public IEnumerable<Phase> Phases
    {
        get
        {
            List<(string Name, TimeSpan At)> starts =
            [
                .. Events.Where(each => each.Phase is not null).Select(each => (each.Phase!, each.At)),
            ];
            if (starts is not [{ At.Ticks: 0 }, ..])
            {
                starts.Insert(0, ("Start", TimeSpan.Zero));
            }

            return starts.Select(
                (start, i) => new Phase(start.Name, start.At, i + 1 < starts.Count ? starts[i + 1].At : Duration)
            );
        }
    }

    /// <summary>A workload waits only if the first event to name it starts it.</summary>
    public bool RunsFromTheStart(string workload) =>
        Events
            .FirstOrDefault(each => each.Start.Contains(workload) || each.Stop.Contains(workload))
            ?.Start.Contains(workload) != true;
}

public enum Stages
{
    Both,
    Client,
    Server,
    None,
}

public sealed record Phase(string Name, TimeSpan From, TimeSpan To);

/// <param name="Units">Channels or spindles, which work at the same time.</param>
/// <param name="Read">Of all units together. Its IOPS are requests, and zero is no limit.</param>
/// <param name="Stripe">Null if the units share one line of requests.</param>
/// <param name="Seek">The mean time to reach a piece that does not follow the last.</param>
public sealed record DeviceSpec(string Server, int Units, Rates Read, Rates Write, int? Stripe, TimeSpan Seek)
{
    /// <summary>The part of its reads that never reach a unit.</summary>
    public double CacheHits { get; init; }
}

/// <param name="BytesPerSecond">Each way.</param>
/// <param name="HasSwitch">Whether a switch with two queues is in front of it.</param>
public sealed record ServerLink(double BytesPerSecond, bool HasSwitch);

/// <summary>What is not storage IO, in each direction of a server's link.</summary>
public sealed record TrafficSpec(string Server, double BytesPerSecond, int Size);

public sealed record HostSpec(double BytesPerSecond, TimeSpan Latency, int Credits, bool HasStage);

/// <param name="Disks">Each disk's share.</param>
public sealed record VmSpec(string Group, string Host, IReadOnlyDictionary<string, string> Disks);

/// <summary>Each of its disks runs a copy of it, or a part of its trace.</summary>
/// <param name="Outstanding">Of a closed loop; 0 for an open one.</param>
/// <param name="Burst">The mean number of requests that arrive together in an open loop.</param>
/// <param name="Span">The part of the disk that it uses, in bytes.</param>
public sealed record WorkloadSpec(
    IReadOnlyList<(string Vm, string Name)> Disks,
    int Outstanding,
    double RequestsPerSecond,
    int Burst,
    IReadOnlyList<int> Sizes,
    double Reads,
    double Random,
    long Span,
    Duty? Duty,
    Trace? Trace,
    bool Repeat
)
{
    /// <summary>By which its requests are judged, whatever the policy says.</summary>
    public TimeSpan? Target { get; init; }
}

/// <summary>The mean lengths of a disk's busy and idle spells.</summary>
public sealed record Duty(TimeSpan Busy, TimeSpan Idle);

/// <param name="Migrations">Each VM's new host.</param>
/// <param name="Speeds">By device; 1 is as it is described.</param>
public sealed record EventSpec(
    TimeSpan At,
    string? Phase,
    IReadOnlyList<string> Start,
    IReadOnlyList<string> Stop,
    PolicySet? Apply,
    IReadOnlyDictionary<string, string> Migrations,
    IReadOnlyDictionary<string, double> Speeds
);

public readonly record struct Access(long Offset, int Size, bool IsWrite);

/// <param name="TimeNs">From the trace's first request.</param>
/// <param name="Disk">Numbered from 0, in order of appearance.</param>
public readonly record struct TraceRecord(long TimeNs, int Disk, Access Access);

/// <param name="Records">In order of time; at least one.</param>
public sealed record Trace(IReadOnlyList<TraceRecord> Records)
{
    /// <summary>When it repeats, it starts again one mean gap after its last request.</summary>
    public long PeriodNs { get; } = Records[^1].TimeNs + (Records[^1].TimeNs / Math.Max(1, Records.Count - 1));
}
