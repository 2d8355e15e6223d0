namespace IOFlow.Simulator.Language;

/// <summary>The most that a scenario may hold. docs/simulator.md states them.</summary>
internal static class ScenarioLimits
{
    public const int Devices = 64;
    public const int Shares = 64;
    public const int Hosts = 1_000;
    public const int Groups = 100;
    public const int Vms = 10_000;
    public const int DisksOfVm = 64;
    public const int Workloads = 1_000;
    public const int Events = 10_000;

    /// <summary>Disks, counted once for each workload that uses them.</summary>
    public const int Loads = 100_000;

    /// <summary>Steps of the time series, times the groups and devices.</summary>
    public const int Samples = 2_000_000;

    public const int Outstanding = 1_000_000;
    public const int RequestBytes = 64 << 20;
    public const int TraceRecords = 10_000_000;
    public const int TraceBytes = 1 << 30;

    public static readonly TimeSpan Duration = TimeSpan.FromHours(1);
}
