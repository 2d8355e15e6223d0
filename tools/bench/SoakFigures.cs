using IOFlow.Lab;
using IOFlow.Lab.Faults;

namespace IOFlow.Bench;

/// <summary>Runs the soak, and holds it to its targets. An IO error or a corrupt block ends it.</summary>
internal static class SoakFigures
{
    private const int SpanSeconds = 5;

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab, int faults, int seed)
    {
        int count = 0;
        Soak soak = await Soak.RunAsync(lab, faults, seed, each =>
            Console.Error.WriteLine(
                $"{++count,4} {each.Began:HH:mm:ss.f} {each.Fault}: {(each.Failover is { } time ? $"failover {time.TotalSeconds:0.00} s, " : "")}recovery {each.Recovery.TotalSeconds:0.00} s; {string.Join(", ", each.Megabytes.Select(size => $"{size:0.0}"))} MB"
            )
        );
        yield return new("Faults", soak.Episodes.Count, "");
        yield return new("Blocks verified, with no IO error and none corrupt", soak.Load.VerifiedBlocks, "");
        yield return Figure.AtMost("Longest request", soak.Load.LongestMs / 1000, 10, "s");
        yield return Figure.AtMost("Forced releases", soak.ForcedReleases, 0, "");
        yield return Figure.AtMost($"Changes lost, of {soak.Acknowledged} acknowledged", soak.Lost, 0, "");
        double[] failovers = [.. soak.Episodes.Select(each => each.Failover?.TotalSeconds).OfType<double>()];
        yield return Figure.AtMost(
            $"Longest of {failovers.Length} failovers",
            failovers.DefaultIfEmpty().Max(),
            5,
            "s"
        );
        Episode slowest = soak.Episodes.MaxBy(each => each.Recovery)!;
        yield return Figure.AtMost($"Longest recovery ({slowest.Fault})", slowest.Recovery.TotalSeconds, 2, "s");
        foreach (
            (string name, int[] vms, int ceiling) in new (string, int[], int)[]
            {
                ("Shared", [1, 2], Soak.SharedCeiling),
                ("Lone", [3], Soak.LoneCeiling),
            }
        )
        {
            (DateTimeOffset End, double Iops)[] rates = soak.Load.Rates(
                vms,
                soak.Episodes[0].Began,
                soak.Ended,
                SpanSeconds
            );
            foreach (
                (string which, (DateTimeOffset end, double iops)) in new[]
                {
                    ("most", rates.MaxBy(rate => rate.Iops)),
                    ("least", rates.MinBy(rate => rate.Iops)),
                }
            )
            {
                yield return Figure.Near(
                    $"{name} ceiling, the {which} in any {SpanSeconds} s (by fault {soak.Episodes.Count(each => each.Began < end)})",
                    iops,
                    ceiling,
                    "IOPS",
                    5
                );
            }
        }

        // The first quarter warms up. A few more threads' stacks are more than 5% of a stage.
        Episode[][] quarters = [.. soak.Episodes.Chunk((faults + 3) / 4)];
        for (int process = 0; process < Soak.Survivors.Length; process++)
        {
            double before = quarters[1].Average(each => each.Megabytes[process]);
            double after = quarters[^1].Average(each => each.Megabytes[process]);
            yield return Figure.AtMost(
                $"Growth of {Soak.Survivors[process]} from {before:0.0} MB, second quarter to last",
                after - before,
                Math.Max(1, 0.05 * before),
                "MB"
            );
        }
    }
}
