using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class DeviceWindowTests
{
    private const double Second = 1e9;
    private const double Request = 1e6;
    private static readonly DeviceModel Model = new(new Share("X", null, new Rates(1000, 0)), 8192);
    private static readonly Site[] Hosts =
    [
        .. Enumerable.Range(0, 3).Select(host => new Site($"h{host}", "s", 0, SiteRole.Client, "X", "")),
    ];

    [Fact]
    public void Entitlement_GoesByFloorThenPriorityThenWeightThenFlows()
    {
        QueueLoad[] loads =
        [
            Hungry(0, queue: 1) with
            {
                Floor = 100,
                Priority = 1,
            },
            Hungry(0, queue: 2) with
            {
                Demand = 300,
                Priority = 6,
            },
            Hungry(0, queue: 3) with
            {
                Flows = 3,
                Weight = 2,
            },
            Hungry(1, queue: 3) with
            {
                Weight = 2,
            },
            Hungry(1, queue: 4),
        ];

        Dictionary<QueueLoad, double> entitled = DeviceEntitlement.Of(loads, 1000);

        Assert.Equal([100, 300, 300, 100, 200], loads.Select(load => Math.Round(entitled[load])));
    }

    [Fact]
    public void Entitlement_FloorsPastTheCapacity_ShrinkInProportion()
    {
        QueueLoad[] loads = [Hungry(0, 1) with { Floor = 900 }, Hungry(1, 2) with { Floor = 300 }, Hungry(2, 3)];

        Dictionary<QueueLoad, double> entitled = DeviceEntitlement.Of(loads, 600);

        Assert.Equal([450, 150, 0], loads.Select(load => Math.Round(entitled[load])));
    }

    [Fact]
    public void Windows_HostsWithUnequalPaths_GetTheirWeightsOfTheDevice()
    {
        double[] parts = Run(null, pathLengths: [1, 1.5, 1], weights: [1, 3, 6]).Parts;

        Assert.Equal([0.1, 0.3, 0.6], parts, (a, b) => Math.Abs(a - b) < 0.005);
    }

    [Fact]
    public void Windows_WithAThreshold_HoldTheDeviceAtThatLatency()
    {
        double depth = Run(TimeSpan.FromMilliseconds(60), pathLengths: [1, 1], weights: [1, 2]).Depth;

        Assert.InRange(depth, 59, 61);
    }

    [Theory]
    [InlineData("5 ms", 5000)]
    [InlineData("1,5MS", 1500)]
    [InlineData("1234 µs", 1234)]
    [InlineData("1 s", 1_000_000)]
    public void Threshold_IsReadAndExported(string text, int microseconds)
    {
        PolicySet set = Sample.Valid(PolicyDocument.ToYaml(Sample.Applied($"shares: {{X: {{threshold: '{text}'}}}}")));

        Assert.Equal(TimeSpan.FromMicroseconds(microseconds), set.Shares[0].Threshold);
    }

    [Theory]
    [InlineData("5", "needs a unit of time")]
    [InlineData("5 s", "out of range")]
    public void Threshold_ThatIsNoLatency_IsRefused(string text, string reason) =>
        Assert.Contains(
            reason,
            Assert.Single(PolicyFile.Read($"version: 1\nshares: {{X: {{threshold: {text}}}}}").Problems).Message,
            StringComparison.Ordinal
        );

    private static QueueLoad Hungry(int host, ulong queue) =>
        new(Hosts[host], queue, 1, 0, 0, double.PositiveInfinity, 0, 1, Policy.NormalPriority);

    // A saturated device serves each host in proportion to its requests in flight, over its round trip.
    private static (double[] Parts, double Depth) Run(TimeSpan? threshold, double[] pathLengths, double[] weights)
    {
        DeviceWindows windows = new();
        SharedDevice device = new(Hosts[..weights.Length], Model, threshold);
        double[] depths = [.. weights.Select(_ => 8.0)];
        List<(double[] Parts, double Depth)> rounds = [];
        for (int round = 1; round <= 200; round++)
        {
            double[] rates = [.. depths.Zip(pathLengths, (depth, length) => depth / length)];
            double[] parts = [.. rates.Select(rate => rate / rates.Sum())];
            rounds.Add((parts, depths.Sum()));
            QueueLoad[] loads =
            [
                .. parts.Select(
                    (part, host) =>
                        Hungry(host, (ulong)host) with
                        {
                            Used = part * Second,
                            InFlight = depths[host] * Request,
                            Requests = part * Second / Request,
                            Weight = weights[host],
                        }
                ),
            ];
            windows.BeginRound(round * TimeSpan.FromMilliseconds(50));
            Dictionary<Site, Window> next = windows.Of(device, DeviceEntitlement.Of(loads, Second));
            depths = [.. device.Sites.Select(site => Math.Max(1, next[site].Nanoseconds / Request))];
        }

        return (
            [.. weights.Select((_, host) => rounds.Skip(100).Average(round => round.Parts[host]))],
            rounds.Skip(100).Average(round => round.Depth)
        );
    }
}
