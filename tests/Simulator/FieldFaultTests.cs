using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>Faults that other systems have had, over three seeds. The device does 10,000 requests of 8 KB a second.</summary>
public sealed class FieldFaultTests : ScenarioFolder
{
    public static TheoryData<string> Placements { get; } = ["both", "client", "server"];

    [Theory]
    [MemberData(nameof(Placements))]
    public void Migration_BackAndForth_GovernsTheFirstIoAndDoesNotDoubleTheBudget(string stages)
    {
        string text = Text(
            "a: { vms: A, outstanding: 32 }",
            duration: "4 s",
            more: $$"""
            stages: {{stages}}
            policy: { version: 1, policies: [{ name: p, match: { vms: A }, max: 1000 IOPS }] }
            events: [{ at: 1 s, migrate: { A: host2 } }, { at: 2 s, migrate: { A: host1 } }, { at: 2.1 s, migrate: { A: host2 } }]
            """
        );

        Assert.All(
            [1, 2, 3],
            seed =>
            {
                double[] iops = [.. Run(text, seed).Series.Groups[0].Iops];

                // A bucket holds 50 ms. Ungoverned, 10 ms would pass 100 requests.
                Assert.InRange(iops.Max() / 100, 1, 70);
                Assert.All(Means(iops, 100), mean => Assert.InRange(mean, 800, 1120));
                Near(1000, iops[50..].Average(), 3);
            }
        );
    }

    /// <param name="workload">Each asks for more than the floor of 4,000 normalized IOs a second.</param>
    [Theory]
    [InlineData("both", "rate: 5000 IOPS, burst: 64", 1)]
    [InlineData("client", "rate: 5000 IOPS, burst: 64", 1)]
    [InlineData("both", "outstanding: 4, size: 1 MB", 128)]
    [InlineData("client", "outstanding: 4, size: 1 MB", 128)]
    [InlineData("server", "outstanding: 32", 1)]
    [InlineData("client", "outstanding: 32", 1)]
    public void Floor_WithIrregularOrLargeRequestsAndAfterASurplus_IsMetInEveryFiveSeconds(
        string stages,
        string workload,
        int normalized
    )
    {
        string text = Text(
                $"a: {{ vms: A, {workload} }}, b: {{ vms: B, outstanding: 256 }}",
                "kind: ram, read: [10000 IOPS, 80000 KB/s]",
                duration: "10 s",
                more: $$"""
                stages: {{stages}}
                policy:
                  version: 1
                  shares: { X: { capacity: 10000 IOPS } }
                  policies: [{ name: p, match: { vms: A }, min: 4000 IOPS, weight: 1 }, { name: q, match: { vms: B }, weight: 10000 }]
                events: [{ at: 3 s, start: b }]
                """
            )
            .Replace("b.vhdx: Y", "b.vhdx: X");

        Assert.All(
            [1, 2, 3],
            seed =>
            {
                IReadOnlyList<GroupSeries> groups = Run(text, seed).Series.Groups;
                Assert.InRange(Means([.. groups[0].Iops], 500).Min() * normalized, 0.95 * 4000, 4500);
                Assert.InRange(groups[1].Iops.Skip(400).Average(), 5400, 6200);
            }
        );
    }

    private static IEnumerable<double> Means(double[] series, int steps) =>
        Enumerable.Range(0, series.Length - steps + 1).Select(start => series.Skip(start).Take(steps).Average());
}
