using System.Diagnostics;
using IOFlow.Lab;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Papers;
using Trace = IOFlow.Simulator.Language.Trace;

namespace IOFlow.Bench;

/// <summary>IOTune's experiments, on this machine's own disk.</summary>
internal static class GearExperiments
{
    private static readonly Gears PapersGears = new(new Rate(Currency.NormalizedIos, 600), 4);

    /// <summary>Figure 4.</summary>
    public static async IAsyncEnumerable<Figure> StaircaseAsync(Deployment lab)
    {
        await lab.UpAsync(Policy("volume", Geared(PapersGears)), lab.Folder("disk"));
        foreach ((int demand, int gear) in new[] { (500, 0), (1000, 1), (2000, 2), (4000, 3), (6000, 3) })
        {
            FioResult got = (await lab.FioAsync(19, 1, new FioJob(1, lab.PathOf("up"), 256, $"rate_iops={demand}")))[0];
            yield return Figure.Near($"A demand of {demand} IOPS gets", got.Iops, Math.Min(demand, 4800), "IOPS", 3);
            yield return Figure.AtMost("  and ends in gear", (await lab.FlowsAsync()).Max(flow => flow.Gear), gear, "");
        }

        List<double> delays = [];
        for (int run = 0; run < 9; run++)
        {
            await lab.UntilAsync(async () => (await lab.FlowsAsync()).All(flow => flow.Gear == 0));
            Stopwatch clock = Stopwatch.StartNew();
            Task load = Replay.P99MsAsync(lab.PathOf("up/disk0.vhdx"), [.. Evenly(0, 1, 4000)]);
            await lab.UntilAsync(async () => (await lab.FlowsAsync()).Any(flow => flow.Gear == 3));
            delays.Add(clock.Elapsed.TotalMilliseconds);
            await load;
        }

        yield return Figure.Median("From idle to 4000 IOPS, the top gear shows after", delays, "ms");
        yield return Figure.AtMost("  longest of 9", delays.Max(), 200, "ms");
    }

    /// <summary>Figure 5. The fixed rate and the credits' base are the mean rate that the controller billed the gears for.</summary>
    public static async IAsyncEnumerable<Figure> SameBillAsync(Deployment lab)
    {
        await lab.UpAsync(Deployment.Policy(""), lab.Folder("disk"));
        Trace bursts = new([
            .. Enumerable
                .Range(0, 4)
                .SelectMany(lap =>
                    Evenly(10 * lap, 4, 200)
                        .Concat(Evenly((10 * lap) + 4, 1, 4200))
                        .Concat(Evenly((10 * lap) + 5, 5, 200))
                ),
        ]);
        (string, Trace, Gears)[] loads =
        [
            ("bursts", bursts, PapersGears),
            .. PublicTraces.Read().Select(each => (each.Name, each.Trace, PublicTraces.Gears)),
        ];
        if (loads.Length == 1)
        {
            await Console.Error.WriteLineAsync("No traces were found; name the folder with MQSim's in IOFLOW_TRACES.");
        }

        foreach ((string name, Trace trace, Gears gears) in loads)
        {
            async Task<double> P99MsAsync(string policy, string keys)
            {
                await lab.ApplyAsync(Policy(policy, keys));
                return await Replay.P99MsAsync(lab.PathOf("up/disk0.vhdx"), trace.Records);
            }

            double withGears = await P99MsAsync(name, Geared(gears));
            GearTime[] times =
            [
                .. (await lab.UsageAsync()).Usage.Where(row => row.Policy == name).SelectMany(row => row.Gears),
            ];
            double billed = Math.Round(times.Sum(time => time.Iops * time.Ms) / times.Sum(time => (double)time.Ms));
            double atFixedRate = await P99MsAsync("fixed", $"min: {billed} IOPS, max: {billed} IOPS");
            Burst burst = PublicTraces.BurstBeside(gears);
            double withCredits = await P99MsAsync(
                "credits",
                $"max: {billed} IOPS, burst: {{rate: {burst.Rate}, for: {burst.For.TotalSeconds} s}}"
            );
            yield return new Figure($"Replaying {name}: billed for", billed, "IOPS");
            yield return new Figure("  p99 at a fixed rate", atFixedRate, "ms");
            yield return new Figure("  p99 with credits", withCredits, "ms");
            yield return new Figure("  p99 with gears", withGears, "ms");
            yield return trace == bursts
                ? Figure.AtLeast("  gears cut p99 by", atFixedRate / withGears, 10, "times")
                : new Figure("  gears cut p99 by", atFixedRate / withGears, "times");
        }
    }

    private static string Geared(Gears gears) => $"gears: {{base: {gears.Base}, count: {gears.Count}}}";

    private static string Policy(string name, string keys) =>
        Deployment.Policy($"normalization: none\npolicies: [{{name: {name}, match: {{disks: disk0.vhdx}}, {keys}}}]");

    private static IEnumerable<TraceRecord> Evenly(int fromSeconds, int seconds, int iops) =>
        Enumerable
            .Range(0, seconds * iops)
            .Select(i => new TraceRecord(
                (long)((fromSeconds + ((double)i / iops)) * 1e9),
                0,
                new Access(i * 12288L, 4096, IsWrite: false)
            ));
}
