using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>Gears and bursts. The device does 10,000 requests of 8 KB a second.</summary>
public sealed class ElasticTests : ScenarioFolder
{
    private const string Capacity = "shares: { X: { capacity: 10000 IOPS } }";

    [Theory]
    [InlineData(Capacity)]
    [InlineData("shares: {}")]
    public void Gears_OnAFullDevice_KeepTheirBaseAndGetNoMore(string shares)
    {
        Result result = Of(
            "a: { vms: A, outstanding: 16 }, b: { vms: B, outstanding: 256 }",
            $"{shares}, policies: [{Geared("A", 600)}]",
            "events: [{ at: 1 s, start: a }]"
        );

        Near(600, result.Phases[0].Groups[0].Iops, 1);
        Assert.Empty(result.Shifts);
    }

    [Theory]
    [InlineData("efficiency-first", 8000, 1000)]
    [InlineData("fairness-first", 4000, 4000)]
    public void Gears_ThatDoNotBothFit_GoByTheOrderOfPromotion(string order, double first, double second)
    {
        Result result = Of(
            "a: { vms: A, outstanding: 32 }, b: { vms: B, outstanding: 32 }",
            $"{Capacity}, promotion: {{ order: {order} }}, policies: [{Geared("A", 1000)}, {Geared("B", 1000)}]",
            "events: [{ at: 1 s, start: b }]"
        );

        Near(first, result.Phases[0].Groups[0].Iops, 2);
        Near(second, result.Phases[0].Groups[1].Iops, 2);
        Assert.DoesNotContain(result.Shifts, shift => shift.Seconds > 2);
    }

    [Fact]
    public void Gears_OfBandwidthForReadsAndWritesApart_ShiftEachByItself()
    {
        Result result = Of(
            "reads: { vms: A, outstanding: 32 }, writes: { vms: A, rate: 3 MB/s, reads: 0% }",
            "policies: [{ name: r, match: { operations: read }, gears: { base: 5 MB/s, count: 3 } }, { name: w, match: { operations: write }, gears: { base: 5 MB/s } }]"
        );

        Near(23, result.Phases[0].Groups[0].BytesPerSecond / (1 << 20), 2);
        Assert.DoesNotContain(result.Shifts, shift => shift.Policy == "w");
    }

    [Fact]
    public void Gears_OfOnePolicyOnTwoHosts_AreOneBudget() =>
        Near(
            2400,
            Of("a: { vms: [A, B], outstanding: 32 }", $"policies: [{Geared("[A, B]", 300)}]")
                .Phases[0]
                .Groups.Sum(group => group.Iops),
            2
        );

    [Theory]
    [InlineData("both")]
    [InlineData("server")]
    public void Burst_LastsItsTimeAndIsEarnedAgainBelowTheCeiling(string stages)
    {
        Result result = Run(
            Text(
                "a: { vms: A, outstanding: 8 }",
                duration: "30 s",
                more: $$"""
                stages: {{stages}}
                policy: { version: 1, policies: [{ name: a, match: { vms: A }, max: 300 IOPS, burst: { rate: 3000 IOPS, for: 4 s } }] }
                events: [{ at: 3 s, phase: b }, { at: 6 s, phase: c }, { at: 11 s, phase: d, stop: a }, { at: 20 s, phase: e, start: a }]
                """
            )
        );
        double[] rates = [.. result.Phases.Select(phase => phase.Groups[0].Iops)];

        Near(3000, rates[0], 2);
        Near((3000 + (2 * 300)) / 3.0, rates[1], 5);
        Near(300, rates[2], 2);
        Near(300 + (9 * 300 / 10.0), rates[4], 4);
    }

    [Fact]
    public void FairnessFirst_WhereTheLowestGearCanNeverFit_TakesNothingFromOthers()
    {
        Result result = Of(
            "a: { vms: [A, B], outstanding: 32 }",
            "normalization: none, shares: { X: { capacity: 10000 IOPS } }, promotion: { order: fairness-first }, "
                + $"policies: [{Geared("A", 5000)}, {Geared("B", 200)}]"
        );

        Assert.InRange(result.Shifts.Count, 1, 6);
        Near(1600, result.Phases[0].Groups[1].Iops, 3);
    }

    private static string Geared(string vms, int iops) =>
        $"{{ name: '{vms}', match: {{ vms: {vms} }}, gears: {{ base: {iops} IOPS }} }}";

    private Result Of(string workloads, string policy, string events = "") =>
        Run(
            Text(workloads, duration: "10 s", more: $"warmup: 3 s\npolicy: {{ version: 1, {policy} }}\n{events}")
                .Replace("b.vhdx: Y", "b.vhdx: X")
        );
}
