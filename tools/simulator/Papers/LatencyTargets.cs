using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>JoiNS, and the squeeze. A name that is given again counts at its worst.</summary>
internal static class LatencyTargets
{
    private const double Megabyte = 1 << 20;

    /// <summary>Figures 2 and 3. The last two groups are the noise, and what a policy costs is their mean latency.</summary>
    public static IEnumerable<Target> BurstyWorkloads(Result result)
    {
        (PhaseResult none, PhaseResult ours) = (result.Phases[0], result.Phases[1]);
        static IEnumerable<GroupResult> Judged(PhaseResult phase) =>
            phase.Groups.Where(group => group.Attainment is not null);
        IEnumerable<Target> Figures(PhaseResult phase) =>
            [
                new($"{phase.Name}: worst p99", Judged(phase).Max(group => group.P99LatencyMs ?? 0), "ms"),
                new(
                    $"{phase.Name}: least in time",
                    Judged(phase).Min(group => group.Attainment ?? 0) * 100,
                    "%",
                    AtLeast: phase == ours ? 99 : null
                ),
                .. phase
                    .Groups.TakeLast(2)
                    .Select(noise => new Target($"{phase.Name}: {noise.Name}, mean", noise.MeanLatencyMs ?? 0, "ms")),
            ];
        IEnumerable<Target> CostAgainst(PhaseResult other) =>
            ours
                .Groups.TakeLast(2)
                .Zip(other.Groups.TakeLast(2), (own, theirs) =>
                    new Target(
                        $"{own.Name}, against {other.Name}",
                        own.MeanLatencyMs / theirs.MeanLatencyMs ?? double.NaN,
                        "times",
                        AtMost: 0.999
                    )
                );
        return
        [
            .. Judged(none)
                .Zip(Judged(ours), (before, after) =>
                    new Target("p99 lower by", before.P99LatencyMs / after.P99LatencyMs ?? 0, "times", AtLeast: 6)
                ),
            .. result.Phases.SelectMany(Figures),
            .. CostAgainst(result.Phases[2]),
            .. CostAgainst(result.Phases[3]),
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
