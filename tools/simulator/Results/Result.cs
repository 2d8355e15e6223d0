using System.Text.Json;
using System.Text.Json.Serialization;
using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Results;

/// <summary>What a run measured; as JSON, what <c>simulate --json</c> prints. Times are from the scenario's start.</summary>
public sealed record Result(
    string Scenario,
    int Seed,
    Stages Stages,
    double WarmupSeconds,
    IReadOnlyList<PhaseResult> Phases,
    Series Series
)
{
    private static readonly JsonSerializerOptions Json = new(JsonSerializerDefaults.Web)
    {
        Converters = { new JsonStringEnumConverter(JsonNamingPolicy.CamelCase) },
    };

    /// <summary>So that the figures are not taken for measurements when the file travels alone.</summary>
    [JsonPropertyOrder(-1)]
    public bool Simulated { get; } = true;

    public IReadOnlyList<GearShift> Shifts { get; init; } = [];

    [JsonIgnore]
    public string Caption =>
        $"Simulated: {Scenario}, seed {Seed}, stages: {Stages.ToString().ToLowerInvariant()}."
        + (WarmupSeconds > 0 ? $" The figures leave out the first {WarmupSeconds:0.##} s of each phase." : "");

    public string ToJson() => JsonSerializer.Serialize(this, Json);
}

/// <summary>The controller's decision to put one of a policy's budgets in another gear.</summary>
public sealed record GearShift(double Seconds, string Policy, int From, int To);

public sealed record PhaseResult(
    string Name,
    double FromSeconds,
    double ToSeconds,
    IReadOnlyList<GroupResult> Groups,
    IReadOnlyList<DeviceResult> Devices
);

/// <summary>Of the requests that completed in the phase, as the VMs saw them. With none, there is no latency.</summary>
/// <param name="Outstanding">The mean number of requests issued and not completed.</param>
/// <param name="AtDevice">The mean number of those that have reached the device.</param>
public sealed record GroupResult(
    string Name,
    double Iops,
    double NormalizedIops,
    double BytesPerSecond,
    double? MeanLatencyMs,
    double? P99LatencyMs,
    double Outstanding,
    double AtDevice,
    long ForcedReleases
)
{
    /// <summary>From 0 to 1: the part of its requests that met their workload's target. Null with none.</summary>
    public double? Attainment { get; init; }

    /// <summary>From 0 to 1 for each device: the part of the time in which that truly served its requests.</summary>
    public double DeviceTime { get; init; }
}

/// <param name="Utilization">From 0 to 1: the part of the time that its mean channel or spindle was busy.</param>
public sealed record DeviceResult(string Name, double Utilization);

/// <summary>A value for each step of the run.</summary>
public sealed record Series(double StepSeconds, IReadOnlyList<GroupSeries> Groups, IReadOnlyList<DeviceSeries> Devices);

public sealed record GroupSeries(
    string Name,
    IReadOnlyList<double> Iops,
    IReadOnlyList<double> NormalizedIops,
    IReadOnlyList<double> BytesPerSecond,
    IReadOnlyList<double?> MeanLatencyMs
);

public sealed record DeviceSeries(string Name, IReadOnlyList<double> Utilization);
