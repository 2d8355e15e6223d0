using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Papers;

/// <summary>Two of MQSim's traces, which are not part of this project, and the policies that they are replayed under.</summary>
internal static class PublicTraces
{
    /// <summary>Slowed so, each has 400 to 500 requests a second.</summary>
    private static readonly (string Name, int Slowdown)[] Files = [("wsrch-small", 1), ("tpcc-small", 100)];

    public static string? Folder => Environment.GetEnvironmentVariable("IOFLOW_TRACES");

    public static Gears Gears { get; } = new(new Rate(Currency.NormalizedIos, 300), 4);

    /// <summary>The paper's credits: five times the base gear, for half an hour.</summary>
    public static Burst BurstBeside(Gears gears) =>
        new(gears.Base with { PerSecond = 5 * gears.Base.PerSecond }, TimeSpan.FromMinutes(30));

    /// <summary>Those that are in the folder, each as one disk's.</summary>
    public static IEnumerable<(string Name, Trace Trace)> Read() =>
        from file in Files
        where Folder is not null
        let path = Path.Combine(Folder!, $"{file.Name}.trace")
        where File.Exists(path)
        let trace = new TraceReader(_ => { }).Read(path, TraceFormat.DiskSim)
            ?? throw new IOFlowException($"{path} is no trace")
        select (
            file.Name,
            new Trace([
                .. trace.Records.Select(record => record with { TimeNs = record.TimeNs * file.Slowdown, Disk = 0 }),
            ])
        );
}
