using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>JoiNS, and the squeeze. A name that is given again counts at its worst.</summary>
internal static class LatencyTargets
{
    private const double Megabyte = 1 << 20;

    /// <summary>Figures 2 and 3. A policy's cost is the mean of the rises in the two noises' mean latencies.</summary>
    public static IEnumerable<Target> BurstyWorkloads(Result result)
    {
        (PhaseResult none, PhaseResult ours) = (result.Phases[0], result.Phases[1]);
        double Rise(PhaseResult phase, Index noise) =>
            ((phase.Groups[noise].MeanLatencyMs / none.Groups[noise].MeanLatencyMs) - 1) * 100 ?? double.NaN;
        double Cost(PhaseResult phase) => (Rise(phase, ^1) + Rise(phase, ^2)) / 2;
        static IEnumerable<GroupResult> Judged(PhaseResult phase) =>
            phase.Groups.Where(group => group.Attainment is not null);
        return
        [
            .. Judged(none)
                .Zip(Judged(ours), (before, after) =>
                    new Target("p99 lower by", before.P99LatencyMs / after.P99LatencyMs ?? 0, "times", AtLeast: 6)
                ),
            .. result.Phases.SelectMany(phase =>
                new Target[]
                {
                    new($"{phase.Name}: worst p99", Judged(phase).Max(group => group.P99LatencyMs ?? 0), "ms"),
                    new(
                        $"{phase.Name}: least in time",
                        Judged(phase).Min(group => group.Attainment ?? 0) * 100,
                        "%",
                        AtLeast: phase == ours ? 99 : null
                    ),
                    new($"{phase.Name}: network noise slower by", Rise(phase, ^1), "%"),
                    new($"{phase.Name}: storage noise slower by", Rise(phase, ^2), "%"),
                }
            ),
            new("cost, against marking both directions", Cost(ours) / Cost(result.Phases[2]), "times", AtMost: 0.99),
            new("cost, against prioritizing everything", Cost(ours) / Cost(result.Phases[3]), "times", AtMost: 0.99),
            new("cost, against the small direction always", Cost(ours) / Cost(result.Phases[4]), "times"),
        ];
    }

    public static IEnumerable<Target> Squeeze(Result result)
    {
        (PhaseResult none, PhaseResult ours, PhaseResult after) = (
            result.Phases[0],
            result.Phases[1],
            result.Phases[2]
        );
        static double Bulk(PhaseResult phase) => phase.Groups.Skip(1).Sum(group => group.BytesPerSecond);
        return
        [
            new("p99 with no control", none.Groups[0].P99LatencyMs ?? 0, "ms"),
            new("p99 with the target", ours.Groups[0].P99LatencyMs ?? 0, "ms"),
            new("in time", ours.Groups[0].Attainment * 100 ?? 0, "%", AtLeast: 99),
            new(
                "the squeezed floor, of its rate",
                ours.Groups[1].BytesPerSecond / (70 * Megabyte) * 100,
                "%",
                AtLeast: 99
            ),
            new("bulk while squeezed, of before", Bulk(ours) / Bulk(none) * 100, "%"),
            new("bulk afterwards, of before", Bulk(after) / Bulk(none) * 100, "%", AtLeast: 100),
        ];
    }
}
