using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>The core alone, and in the minifilter in the simulated kernel. No real IO is done.</summary>
internal static class CoreExperiments
{
    private const int Times = 7;

    /// <summary>The peers' times on the machine of docs/performance.md. The targets are a third of them.</summary>
    private const double DmclockNs = 374;
    private const double DmclockAt10000Ns = 1458;
    private const double PaioNs = 85;

    public static async IAsyncEnumerable<Figure> CoreAsync(Deployment lab)
    {
        Func<Task<double[]>> Run(string mode, int count) =>
            async () =>
                [.. (await lab.RunAsync(Runs.Native("core-bench"), mode, $"{count}")).Split(' ').Select(Runs.Number)];
        double[][][] runs = await Runs.InTurnAsync(
            Times,
            Run("backlogged", 120),
            Run("backlogged", 10_000),
            Run("unhindered", 1),
            Run("unhindered", 120),
            Run("open", 100),
            Run("open", 100_000)
        );
        IEnumerable<double> Ns(int which) => runs[which].Select(run => run[0]);
        yield return Figure
            .Median("Core alone: submit, select and complete, 120 backlogged queues", Ns(0), "ns")
            .AtMost(DmclockNs / 3);
        yield return Figure.Median("  10,000 backlogged queues", Ns(1), "ns").AtMost(DmclockAt10000Ns / 3);
        yield return Figure.Median("  a request that need not wait, one queue", Ns(2), "ns").AtMost(PaioNs / 3);
        yield return Figure.Median("  the same, over 120 queues in turn", Ns(3), "ns");
        yield return Figure.AtMost(
            "  allocations in all of those",
            runs[..4].SelectMany(each => each).Sum(run => run[1]),
            0,
            ""
        );
        yield return Figure.Median("Core alone: an open and its close, 100 rules", Ns(4), "ns");
        yield return Figure.Median("  100,000 rules, against that", Ns(5).Over(Ns(4)), "times").AtMost(3);
    }

    public static async IAsyncEnumerable<Figure> ThreadsAsync(Deployment lab)
    {
        foreach (string driver in (string[])[Runs.Native("ioflow.so"), "none"])
        {
            Func<Task<double>> Run(int threads, int devices) =>
                async () =>
                    Runs.Number(await lab.RunAsync(Runs.Native("kernel-bench"), driver, $"{threads}", $"{devices}"))
                    / 1e6;
            double[][] runs = await Runs.InTurnAsync(5, Run(1, 1), Run(2, 1), Run(2, 2));
            Figure same = Figure.Median("  two threads on one device, against that", runs[1].Over(runs[0]), "times");
            Figure apart = Figure.Median("  two threads on separate devices", runs[2].Over(runs[0]), "times");
            yield return Figure.Median(
                $"Simulated kernel, one thread, {(driver == "none" ? "no driver" : "through the minifilter")}",
                runs[0],
                "M/s"
            );
            yield return driver == "none" ? same : same.AtLeast(1);
            yield return driver == "none" ? apart : apart.AtLeast(1.7);
        }
    }
}
