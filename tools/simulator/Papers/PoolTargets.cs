using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>
/// Storage Resource Pools, section 5.2. What disks can do depends on the mix, so each ideal is a part of what they did.
/// Unlike in the paper, weights divide what is left after the floors.
/// </summary>
internal static class PoolTargets
{
    private const int Pools = 3;

    /// <summary>Figure 5. RP1 reaches its ceiling only if the disks are kept busy enough.</summary>
    public static IEnumerable<Target> FloorThenCeiling(Result result) =>
        [
            OffIdeal(result.Phases[0], WithFloor, idle: 0),
            OffIdeal(result.Phases[1], total => Math.Min(500, total / 4), idle: 0),
            new(
                "RP1 off its ceiling",
                Course.PercentOff(result.Phases[1].Groups[0].Iops + result.Phases[1].Groups[Pools].Iops, 500),
                "%",
                AtMost: 2
            ),
        ];

    /// <summary>Figure 6.</summary>
    public static IEnumerable<Target> IdleSiblings(Result result) =>
        result.Phases.Select((phase, idle) => OffIdeal(phase, WithFloor, idle));

    /// <summary>Figure 7.</summary>
    public static IEnumerable<Target> FloorsAcrossHosts(Result result) =>
        result
            .Phases[0]
            .Groups.Take(2)
            .Select(vm => new Target("of the floor", vm.Iops / 750 * 100, "%", AtLeast: 100));

    /// <summary>
    /// Figure 8. The smallest VM completes about 75 requests in 200 ms, and its part of them strays even when nothing
    /// changes. So the response to the change is read from the mean of the runs.
    /// </summary>
    public static IEnumerable<Target> WeightsChange(IReadOnlyList<Result> runs) =>
        [
            .. Errors(runs)
                .Select(errors => new Target(
                    "settled",
                    Course.SettlingMs(errors.Select(off => off <= 10)),
                    "ms",
                    AtMost: 200
                )),
            new("most off in 200 ms of one run", Errors([runs[0]]).Max(errors => errors.Skip(20).Max()), "%"),
        ];

    // For each change and VM, how far its part of each 200 ms is off.
    private static IEnumerable<IEnumerable<double>> Errors(IReadOnlyList<Result> runs) =>
        from change in runs[0]
            .Phases.Skip(1)
            .Zip<PhaseResult, double[]>(
                [
                    [1, 2, 4],
                    [1, 2, 2],
                ]
            )
        let totals = Course.Means(Course.Sum(runs.Select(Course.TotalIops)), change.First, 200)
        from vm in Enumerable.Range(0, change.Second.Length)
        select Course
            .Means(Course.Sum(runs.Select(run => run.Series.Groups[vm].Iops)), change.First, 200)
            .Zip(totals, (own, total) => Course.PercentOff(own / total, change.Second[vm] / change.Second.Sum()));

    // RP1 has a floor of 1,500 IOPS and a quarter of the weight.
    private static double WithFloor(double total) => Math.Min(total, 1500 + ((total - 1500) / 4));

    /// <param name="firstPool">RP1's ideal, from the total. RP2 and RP3 divide the rest 2:1.</param>
    /// <param name="idle">How many VMs are idle, from the first on.</param>
    private static Target OffIdeal(PhaseResult phase, Func<double, double> firstPool, int idle)
    {
        double total = phase.Groups.Sum(vm => vm.Iops);
        double rest = total - firstPool(total);
        double[] pools = [firstPool(total), rest * 2 / 3, rest / 3];
        IEnumerable<double> errors = phase.Groups.Select(
            (vm, i) => Course.PercentOff(vm.Iops, pools[i % Pools] / (i % Pools < idle ? 1 : 2))
        );
        return new("off ideal", errors.Skip(idle).Max(), "%", AtMost: 2);
    }
}
