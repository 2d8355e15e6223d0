using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>The IOFlow paper, section 6. A name that is given again counts at its worst.</summary>
internal static class IOFlowTargets
{
    private const double Megabyte = 1 << 20;

    /// <summary>Figure 8. Ideally the busy tenants divide the device in proportion to their floors.</summary>
    public static IEnumerable<Target> Floors(Result result)
    {
        const double Capacity = 6800 * Megabyte;
        double[] floors = [800, 800, 2500, 1500];
        foreach ((PhaseResult phase, int idle) in result.Phases.Skip(1).Zip([0, 1, 2, 2]))
        {
            yield return new(
                "capacity used",
                phase.Groups.Sum(group => group.BytesPerSecond) / Capacity * 100,
                "%",
                AtLeast: 99
            );
            for (int tenant = idle; tenant < floors.Length; tenant++)
            {
                double ideal = Capacity * floors[tenant] / floors[idle..].Sum();
                yield return new(
                    "off ideal",
                    Course.PercentOff(phase.Groups[tenant].BytesPerSecond, ideal),
                    "%",
                    AtMost: 1
                );
                yield return Settled(result.Series.Groups[tenant].BytesPerSecond, phase, ideal);
            }
        }
    }

    /// <summary>Figure 9.</summary>
    public static IEnumerable<Target> Priority(Result result, bool bounded)
    {
        double[] p99 = [.. result.Phases.Select(phase => phase.Groups[0].P99LatencyMs ?? double.PositiveInfinity)];
        return
        [
            new("p99 alone", p99[0], "ms"),
            new("p99, bulk capped", p99[1] / p99[0], "times", AtMost: bounded ? 1.05 : null),
            new("p99, bulk uncapped", p99[2] / p99[0], "times", AtMost: bounded ? 1.25 : null),
            new(
                "device busy, bulk uncapped",
                result.Phases[2].Devices[0].Utilization * 100,
                "%",
                AtLeast: bounded ? 95 : null
            ),
            new("p99, no policy", p99[3] / p99[0], "times"),
            new("device busy, no policy", result.Phases[3].Devices[0].Utilization * 100, "%"),
        ];
    }

    /// <summary>Figure 13.</summary>
    public static IEnumerable<Target> RateSteps(Result result) =>
        result.Phases.Select(
            (phase, step) => Settled(result.Series.Groups[0].Iops, phase, 81_920 * (result.Phases.Count - step))
        );

    /// <summary>Figure 14. The high-priority VM could use the whole device; the finding is that only both stages let it.</summary>
    public static IEnumerable<Target> PriorityPlacement(Result result)
    {
        double[] parts =
        [
            .. result.Phases.Select(phase => phase.Groups[0].Iops / phase.Groups.Sum(group => group.Iops) * 100),
        ];
        return
        [
            new("high priority's part, one host", parts[0], "%"),
            new("high priority's part, two hosts", parts[1], "%"),
            result.Stages == Stages.Both
                ? new("high priority's least part", parts.Min(), "%", AtLeast: 90)
                : new("high priority's least part", parts.Min(), "%", AtMost: 90),
        ];
    }

    private static Target Settled(IEnumerable<double> series, PhaseResult phase, double ideal) =>
        new(
            "settled",
            Course.SettlingMs(Course.Means(series, phase, 50).Select(mean => Course.PercentOff(mean, ideal) <= 5)),
            "ms",
            AtMost: 100
        );
}
