using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>A shipped scenario with a choice of stages, and how its result is judged.</summary>
/// <param name="Trial">Runs the scenario with a seed, once or in several forms, and judges it.</param>
public sealed record Experiment(string Scenario, Stages Stages, Func<Scenario, int, IEnumerable<Target>> Trial)
{
    private static readonly Stages[] Placements = [Stages.Both, Stages.Server, Stages.Client];

    private Experiment(string scenario, Stages stages, Func<Result, IEnumerable<Target>> judge)
        : this(scenario, stages, (read, seed) => judge(Simulation.Run(read, seed))) { }

    /// <param name="runs">How many are judged together, for each seed.</param>
    private Experiment(string scenario, Stages stages, int runs, Func<IReadOnlyList<Result>, IEnumerable<Target>> judge)
        : this(scenario, stages, (read, seed) =>
            judge([.. Enumerable.Range(0, runs).Select(run => Simulation.Run(read, seed + (1000 * run)))])
        )
    { }

    public static IReadOnlyList<Experiment> All { get; } =
    [
        .. Each("ioflow-8-even", IOFlowTargets.Floors),
        .. Each("ioflow-8-uneven", IOFlowTargets.Floors),
        new("ioflow-9-shared", Stages.Both, result => IOFlowTargets.Priority(result, bounded: true)),
        new("ioflow-9-per-channel", Stages.Both, result => IOFlowTargets.Priority(result, bounded: false)),
        .. Each("ioflow-13", IOFlowTargets.RateSteps),
        .. Each("ioflow-14", IOFlowTargets.PriorityPlacement),
        .. Each("pools-5", PoolTargets.FloorThenCeiling),
        .. Each("pools-6", PoolTargets.IdleSiblings),
        .. Each("pools-7", PoolTargets.FloorsAcrossHosts),
        .. Placements.Select(stages => new Experiment(
            "pools-8",
            stages,
            stages == Stages.Client ? 12 : 1,
            PoolTargets.WeightsChange
        )),
        new("one-ceiling", Stages.Both, CeilingTargets.OneCeiling),
        new("joins-2", Stages.Both, LatencyTargets.BurstyWorkloads),
        new("squeeze", Stages.Both, LatencyTargets.Squeeze),
        new("qbox-2", Stages.Both, DeviceTimeTargets.Isolation),
        new("qbox-8", Stages.Both, DeviceTimeTargets.SplitsInEachForm),
        .. ((string[])["qbox-10", "qbox-13", "qbox-writes"]).Select(name => new Experiment(
            name,
            Stages.Both,
            DeviceTimeTargets.Splits
        )),
        new("qbox-12", Stages.Both, DeviceTimeTargets.SplitsBetweenPauses),
        .. Each("iotune-4", GearTargets.Staircase),
        new("iotune-5", Stages.Both, GearTargets.SameBill),
        .. Each("gear-shifts", GearTargets.Shifts),
    ];

    /// <summary>Each figure at its worst over the seeds; one with no bound, at its mean.</summary>
    public IReadOnlyList<Target> Measure(params int[] seeds)
    {
        Scenario scenario = ScenarioFile.Shipped(Scenario) with { Stages = Stages };
        Task<Target[]>[] runs =
        [
            .. seeds.Select(seed =>
                Task.Factory.StartNew(() => Trial(scenario, seed).ToArray(), TaskCreationOptions.LongRunning)
            ),
        ];
        return
        [
            .. runs.SelectMany(run => run.GetAwaiter().GetResult())
                .GroupBy(
                    target => target.Name,
                    (_, same) =>
                        same.First() switch
                        {
                            { AtLeast: not null } => same.MinBy(target => target.Measured)!,
                            { AtMost: not null } => same.MaxBy(target => target.Measured)!,
                            var first => first with { Measured = same.Average(target => target.Measured) },
                        }
                ),
        ];
    }

    private static IEnumerable<Experiment> Each(string scenario, Func<Result, IEnumerable<Target>> judge) =>
        Placements.Select(stages => new Experiment(scenario, stages, judge));
}
