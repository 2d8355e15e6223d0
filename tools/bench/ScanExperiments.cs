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
        // Disks this large are not scanned whole, so only the writes are.
        string backing = lab.Folder("disk", disks: 1, megabytes: 64);
        Clamd clamd = await new Clamd(lab, "Bench").StartAsync();
        (string Name, long ForClamd, long ForTheRest)[] arrangements =
        [
            ("sharing the processors", Processors.All, Processors.All),
            ("on processors of its own", Processors.All & ~Processors.Last, Processors.Last),
        ];
        foreach ((string name, long forClamd, long forTheRest) in arrangements.Where(each => each.ForClamd != 0))
        {
            await lab.PinAsync(clamd.Process.Id, forClamd);
            await lab.PinAsync(Environment.ProcessId, forTheRest);
            Child up = await lab.UpAsync(Routed, backing, "--scanner", clamd.Unix);
            await foreach (Figure figure in BySizeAsync(lab, clamd, name))
            {
                yield return figure;
            }

            await up.StopAsync();
        }

        await lab.PinAsync(Environment.ProcessId, Processors.All);
    }

    /// <summary>Two stages run at once on one processor, so that the machine's changes of speed reach both alike.</summary>
    public static async IAsyncEnumerable<Figure> UnroutedAsync(Deployment lab)
    {
        Clamd clamd = await new Clamd(lab, "Bench").StartAsync();
        string backing = lab.Folder("disk", disks: 3, megabytes: 32);
        await lab.PinAsync(Environment.ProcessId, Processors.Last);
        await lab.ControllerAsync();
        await lab.SlaveAsync("plain", "server", backing, "Plain");
        await lab.SlaveAsync("twin", "server", backing, "Twin");
        await lab.SlaveAsync("scanning", "server", backing, "X", "--scanner", clamd.Unix);
        await lab.StagesAsync(3);
        await lab.ApplyAsync(Routed.Replace("vms: vm1", "vms: vm1, shares: X", StringComparison.Ordinal));

        async Task<List<double>> RatioAsync(string host, string? neighbour = null)
        {
            FioJob Job(int vm, string at) => new(vm, lab.PathOf(at), 32, "rw=randrw");
            List<double> ratios = [];
            while (ratios.Count < 15)
            {
                // They swap their files and their order.
                int own = ratios.Count % 2;
                FioJob[] jobs = [Job(2, own == 0 ? host : "plain"), Job(3, own == 0 ? "plain" : host)];
                FioResult[] results = await lab.FioAsync(
                    Seconds,
                    0.3,
                    neighbour is null ? jobs : [.. jobs, new(1, lab.PathOf(host), 16, neighbour)]
                );
                ratios.Add(100 * results[own].Iops / results[1 - own].Iops);
            }

            return ratios;
        }

        yield return Figure.Median("A stage with no scanner, against another", await RatioAsync("twin"), "%");
        yield return Figure
            .Median("An unrouted flow beside an idle route, against no scanner", await RatioAsync("scanning"), "%")
            .AtLeast(98);
        yield return Figure
            .Median(
                "  beside 2 MB/s of routed writes through its stage",
                await RatioAsync("scanning", "rw=write bs=64k rate=2m"),
                "%"
            )
            .AtLeast(98);
        await lab.PinAsync(Environment.ProcessId, Processors.All);
    }

    private static async IAsyncEnumerable<Figure> BySizeAsync(Deployment lab, Clamd clamd, string arrangement)
    {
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

            yield return Figure.Median(
                $"clamd {arrangement}, {kilobytes} KB streams on {Connections} connections",
                pairs.Select(pair => pair.Direct),
                "MB/s"
            );
            yield return Figure
                .Median(
                    $"  routed writes of {kilobytes} KB, against that",
                    pairs.Select(pair => 100 * pair.Routed / pair.Direct),
                    "%"
                )
                .AtLeast(80);
        }
    }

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
