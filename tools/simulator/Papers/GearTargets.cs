using IOFlow.Policies.Language;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>IOTune. Each scenario has one budget, with gears of 600 to 4,800 IOPS.</summary>
internal static class GearTargets
{
    /// <summary>Figure 4.</summary>
    public static IEnumerable<Target> Staircase(Result result) =>
        [
            .. result.Phases.Zip((double[])[500, 1000, 2000, 4000, 4800], (phase, ideal) =>
                new Target("off the paper's rate", Math.Abs((phase.Groups[0].Iops / ideal) - 1) * 100, "%", AtMost: 3)
            ),
            .. Enumerable
                .Range(1, 3)
                .Select(gear => new Target(
                    "the next gear after",
                    DelayMs(result, result.Phases[gear], gear),
                    "ms",
                    AtMost: 200
                )),
            new("shifts", result.Shifts.Count, "", AtMost: 3),
        ];

    public static IEnumerable<Target> Shifts(Result result) =>
        [
            new("an open loop has the top gear after", DelayMs(result, result.Phases[1], 3), "ms", AtMost: 200),
            new("a closed loop has the top gear after", DelayMs(result, result.Phases[3], 3), "ms", AtMost: 200),
            new("back in the base gear after", DelayMs(result, result.Phases[2], 0), "ms"),
            new(
                "shifts down in a minute near the top of a gear",
                result.Shifts.Count(shift => shift.Seconds > result.Phases[5].FromSeconds && shift.To < shift.From),
                "",
                AtMost: 1
            ),
        ];

    /// <summary>Figure 5: the scenario's bursts, and then each trace that is at hand.</summary>
    public static IEnumerable<Target> SameBill(Scenario scenario, int seed) =>
        Compare("bursts", scenario, seed, least: 10)
            .Concat(
                PublicTraces
                    .Read()
                    .SelectMany(trace => Compare(trace.Name, Replaying(scenario, trace.Trace), seed, least: null))
            );

    private static Scenario Replaying(Scenario scenario, Trace trace) =>
        scenario with
        {
            Duration = TimeSpan.FromSeconds(Math.Ceiling(trace.PeriodNs / 1e9)),
            Policy = scenario.Policy with
            {
                Policies =
                [
                    scenario.Policy.Policies[0] with
                    {
                        Gears = PublicTraces.Gears,
                        Min = PublicTraces.Gears.Base,
                    },
                ],
            },
            Workloads = scenario
                .Workloads.Take(1)
                .ToDictionary(each => each.Key, each => each.Value with { Trace = trace }),
        };

    private static IEnumerable<Target> Compare(string name, Scenario scenario, int seed, double? least)
    {
        Policy geared = scenario.Policy.Policies[0];
        Result gears = Simulation.Run(scenario, seed);
        double Rate(int gear) => geared.Gears!.RateOf(gear).PerSecond;
        double billed =
            Rate(0)
            + gears.Shifts.Sum(shift =>
                (Rate(shift.To) - Rate(shift.From)) * (1 - (shift.Seconds / scenario.Duration.TotalSeconds))
            );
        Rate mean = new(Currency.NormalizedIos, billed);
        Policy fixedRate = geared with { Gears = null, Min = mean, Max = Rates.Of(mean) };
        Policy credits = fixedRate with { Burst = PublicTraces.BurstBeside(geared.Gears!) };
        static double P99(Result result) => result.Phases[0].Groups[0].P99LatencyMs ?? double.NaN;
        double Under(Policy policy) =>
            P99(Simulation.Run(scenario with { Policy = scenario.Policy with { Policies = [policy] } }, seed));
        double atFixedRate = Under(fixedRate);
        return
        [
            new($"{name}: billed for", billed, "IOPS"),
            new($"{name}: p99 at a fixed rate", atFixedRate, "ms"),
            new($"{name}: p99 with credits", Under(credits), "ms"),
            new($"{name}: p99 with gears", P99(gears), "ms"),
            new($"{name}: gears cut p99 by", atFixedRate / P99(gears), "times", AtLeast: least),
        ];
    }

    private static double DelayMs(Result result, PhaseResult phase, int gear) =>
        result.Shifts.FirstOrDefault(shift => shift.Seconds >= phase.FromSeconds && shift.To == gear) is { } first
            ? (first.Seconds - phase.FromSeconds) * 1e3
            : double.PositiveInfinity;
}
