using IOFlow.Policies.Language;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>QBox, on 1, 2 and 4 spindles. Splits are of the time that the disks truly served, which no stage sees.</summary>
internal static class DeviceTimeTargets
{
    private static readonly int[] Spindles = [1, 2, 4];

    public static IEnumerable<Target> Splits(Scenario scenario, int seed) => Splits(scenario, seed, "", points: 3);

    public static IEnumerable<Target> SplitsInEachForm(Scenario scenario, int seed)
    {
        Scenario WithFloors(double[] percents) =>
            scenario with
            {
                Policy = scenario.Policy with
                {
                    Policies =
                    [
                        .. scenario.Policy.Policies.Zip(percents, (policy, percent) =>
                            policy with
                            {
                                Min = new Rate(Currency.DeviceNanoseconds, percent * 1e7),
                            }
                        ),
                    ],
                },
            };
        static Scenario AtDepth32(Scenario deep) =>
            deep with
            {
                Workloads = deep.Workloads.ToDictionary(each => each.Key, each => each.Value with { Outstanding = 32 }),
            };
        return from percents in (double[][])
                [
                    [70, 10, 10, 10],
                    [10, 30, 30, 30],
                ]
               let split = WithFloors(percents)
               let name = string.Join('/', percents)
               from target in Splits(split, seed, $"{name}, assumed too cheap, ", points: 3)
                   .Concat(Splits(Declaring(split, 0.01), seed, $"{name}, assumed too dear, ", points: 3))
                   .Concat(Splits(AtDepth32(split), seed, $"{name}, depth 32, ", points: 10))
               select target;
    }

    /// <summary>Figure 2.</summary>
    public static IEnumerable<Target> Isolation(Scenario scenario, int seed) =>
        Spindles.SelectMany(spindles =>
        {
            double[] rates =
            [
                .. Simulation.Run(On(spindles, scenario), seed).Phases.Select(phase => phase.Groups[0].BytesPerSecond),
            ];
            return new Target[]
            {
                new($"{spindles} disks: of half its rate alone", 200 * rates[1] / rates[0], "%", AtLeast: 90),
                new($"{spindles} disks: the same, under equal IOPS", 200 * rates[2] / rates[0], "%"),
            };
        });

    /// <summary>Figure 12: the busy phases together.</summary>
    public static IEnumerable<Target> SplitsBetweenPauses(Scenario scenario, int seed) =>
        from spindles in Spindles
        let busy = Simulation
            .Run(On(spindles, scenario), seed)
            .Phases.Where(phase => phase.Name.StartsWith("Busy", StringComparison.Ordinal))
        let served = Course.Sum(
            busy.Select(phase => phase.Groups.Select(each => each.DeviceTime * (phase.ToSeconds - phase.FromSeconds)))
        )
        select Split($"{spindles} disks", served, scenario.Policy, points: 3);

    private static IEnumerable<Target> Splits(Scenario scenario, int seed, string form, double points)
    {
        PolicySet[] sets = [scenario.Policy, .. scenario.Events.Select(each => each.Apply).OfType<PolicySet>()];
        return from spindles in Spindles
               from phase in Simulation.Run(On(spindles, scenario), seed).Phases.Zip(sets)
               select Split(
                   $"{form}{spindles} disks",
                   [.. phase.First.Groups.Select(each => each.DeviceTime)],
                   phase.Second,
                   points
               );
    }

    private static Target Split(string name, double[] served, PolicySet set, double points)
    {
        double error = served
            .Zip(set.Policies, (time, policy) =>
                (time / served.Sum()) - (policy.Min!.Value.PerSecond / Rates.WholeDevice)
            )
            .Max(Math.Abs);
        return new Target($"{name}: off its part", 100 * error, "points", AtMost: points);
    }

    // The scenarios describe one spindle.
    private static Scenario On(int spindles, Scenario scenario) =>
        Declaring(scenario, spindles) with
        {
            Devices = scenario.Devices.ToDictionary(
                each => each.Key,
                each =>
                    each.Value with
                    {
                        Units = spindles,
                        Read = each.Value.Read * spindles,
                        Write = each.Value.Write * spindles,
                    }
            ),
        };

    private static Scenario Declaring(Scenario scenario, double times)
    {
        PolicySet Scaled(PolicySet set) =>
            set with
            {
                Shares = [.. set.Shares.Select(share => share with { Capacity = share.Capacity * times })],
            };
        return scenario with
        {
            Policy = Scaled(scenario.Policy),
            Events =
            [
                .. scenario.Events.Select(each => each with { Apply = each.Apply is { } set ? Scaled(set) : null }),
            ],
        };
    }
}
