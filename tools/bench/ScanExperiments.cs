using System.Diagnostics;
using IOFlow.Lab;
using IOFlow.Slave.Scanning;

namespace IOFlow.Bench;

/// <summary>What a route through clamd costs the routed flow, and the others. Each figure is the median of pairs of runs.</summary>
internal static class ScanExperiments
{
    private const int Connections = ScanOptions.DefaultConnections;
    private const double Seconds = 2;

    private static readonly string Routed = Deployment.Policy(
        "policies: [{name: untrusted, match: {vms: vm1}, route: scanner}]"
    );

    public static async IAsyncEnumerable<Figure> RoutedAsync(Deployment lab)
    {
        Clamd clamd = await new Clamd(lab, "Bench").StartAsync();

        // Disks this large are not scanned whole, so only the writes are.
        await lab.UpAsync(Routed, lab.Folder("disk", disks: 1, megabytes: 64), "--scanner", clamd.Unix);
        foreach (int kilobytes in (int[])[4, 64, 512])
        {
            List<(double Direct, double Routed)> pairs = [];
            FioJob job = new(1, lab.PathOf("up"), 16, $"rw=write bs={kilobytes}k size=64m");
            while (pairs.Count < 5)
            {
                pairs.Add(
                    (
                        await DirectAsync(clamd, kilobytes << 10),
                        (await lab.FioAsync(Seconds, 0.5, job))[0].MegabytesPerSecond
                    )
                );
            }

            yield return new Figure(
                $"clamd alone, {kilobytes} KB streams on {Connections} connections",
                Median(pairs.Select(pair => pair.Direct)),
                "MB/s"
            );
            yield return Figure.AtLeast(
                $"  routed writes of {kilobytes} KB, against that",
                Median(pairs.Select(pair => 100 * pair.Routed / pair.Direct)),
                80,
                "%"
            );
        }
    }

    public static async IAsyncEnumerable<Figure> UnroutedAsync(Deployment lab)
    {
        Clamd clamd = await new Clamd(lab, "Bench").StartAsync();
        string backing = lab.Folder("disk", disks: 2, megabytes: 32);
        await lab.ControllerAsync();
        await lab.SlaveAsync("plain", "server", backing, "Plain");
        await lab.SlaveAsync("scanning", "server", backing, "X", "--scanner", clamd.Unix);
        await lab.StagesAsync(2);
        await lab.ApplyAsync(Routed.Replace("vms: vm1", "vms: vm1, shares: X", StringComparison.Ordinal));

        async Task<double> IopsAsync(string host, string? neighbour)
        {
            FioJob trusted = new(2, lab.PathOf(host), 32, "rw=randrw");
            FioJob[] jobs = neighbour is null ? [trusted] : [trusted, new(1, lab.PathOf(host), 16, neighbour)];
            return (await lab.FioAsync(Seconds, 0.3, jobs))[0].Iops;
        }

        async Task<double> RatioAsync(string host, string? neighbour = null)
        {
            List<double> ratios = [];
            while (ratios.Count < 15)
            {
                // The order alternates, so that a drift favours neither.
                bool plainFirst = ratios.Count % 2 == 0;
                (double first, double second) = (
                    await IopsAsync(plainFirst ? "plain" : host, neighbour),
                    await IopsAsync(plainFirst ? host : "plain", neighbour)
                );
                ratios.Add(100 * (plainFirst ? second / first : first / second));
            }

            return Median(ratios);
        }

        yield return new Figure("A stage with no scanner, against itself", await RatioAsync("plain"), "%");
        yield return Figure.AtLeast(
            "An unrouted flow beside an idle route, against no scanner",
            await RatioAsync("scanning"),
            98,
            "%"
        );
        yield return new Figure(
            "  beside 2 MB/s of routed writes, with clamd on the same cores",
            await RatioAsync("scanning", "rw=write bs=64k rate=2m"),
            "%"
        );
    }

    private static double Median(IEnumerable<double> values) =>
        values.Order().ToArray() is var sorted ? sorted[sorted.Length / 2] : 0;

    /// <summary>In MB/s, with the slave's own client.</summary>
    private static async Task<double> DirectAsync(Clamd clamd, int bytes)
    {
        double Stream()
        {
            using IScanEngine engine = Scanner.Parse(clamd.Unix).CreateEngine();
            byte[] content = new byte[bytes];
            Random.Shared.NextBytes(content);
            (Stopwatch watch, double streams) = (Stopwatch.StartNew(), 0);
            for (; watch.Elapsed.TotalSeconds < Seconds; streams++)
            {
                engine.Scan(content, "", TimeSpan.FromSeconds(10));
            }

            return streams * bytes / watch.Elapsed.TotalSeconds / (1 << 20);
        }

        return (
            await Task.WhenAll(
                Enumerable
                    .Range(0, Connections)
                    .Select(_ =>
                        Task.Factory.StartNew(
                            Stream,
                            CancellationToken.None,
                            TaskCreationOptions.LongRunning,
                            TaskScheduler.Default
                        )
                    )
            )
        ).Sum();
    }
}
