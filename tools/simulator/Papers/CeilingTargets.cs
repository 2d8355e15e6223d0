using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>One ceiling over fifty times the disks that Windows advises for one policy.</summary>
internal static class CeilingTargets
{
    private const double Ceiling = 20_000;

    public static IEnumerable<Target> OneCeiling(Result result)
    {
        double[] total = Course.TotalIops(result);
        (PhaseResult shifting, PhaseResult waking, PhaseResult lone) = (
            result.Phases[0],
            result.Phases[2],
            result.Phases[4]
        );
        double WorstOver5Seconds(PhaseResult phase) =>
            Course.Means(total, phase, 5000).Max(mean => Course.PercentOff(mean, Ceiling));
        return
        [
            new("off over 5 s, shifting", WorstOver5Seconds(shifting), "%", AtMost: 2),
            new("off over 5 s, all waking", WorstOver5Seconds(waking), "%", AtMost: 3),
            new(
                "most over 1 s",
                Course.Means(total, shifting with { ToSeconds = lone.ToSeconds }, 1000).Max() / Ceiling * 100,
                "%",
                AtMost: 115
            ),
            new(
                "lone disk at 95%",
                Course.SettlingMs(Course.Means(total, lone, 50).Select(mean => mean >= 0.95 * Ceiling)),
                "ms",
                AtMost: 100
            ),
        ];
    }
}
