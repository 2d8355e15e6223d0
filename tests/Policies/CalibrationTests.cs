using IOFlow.Policies.Admission;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class CalibrationTests
{
    // 10,000 reads of 8 KB a second from depth 16 on; writes cost twice as much.
    private static readonly Calibration Good = new(
        [
            new(4096, 90_000, 180_000, 50_000, 60_000),
            new(8192, 100_000, 200_000, 60_000, 70_000),
            new(65536, 240_000, 480_000, 200_000, 210_000),
            new(524288, 1_000_000, 2_000_000, 900_000, 950_000),
        ],
        [
            .. Calibration.Depths.Select(depth => new DepthResponse(
                depth,
                Math.Min(16, depth) * 625,
                Math.Max(16, depth) / 10.0
            )),
        ]
    );

    [Theory]
    [InlineData(8192, 5000)]
    [InlineData(0, 5000)]
    [InlineData(32768, 3125)]
    public void Capacity_IsThatOfTheSlowerDirection(int normalization, double iops) =>
        Assert.Equal(new Rates(iops, 250 << 20), Good.Capacity(normalization));

    [Fact]
    public void Model_OfACalibratedShare_HasItsCostsAndAWindowAtTheKnee()
    {
        DeviceModel model = new(Good.ApplyTo(new Share("X", null, new Rates(7, 0)), 8192), 8192);

        Assert.Equal(Good.Costs, model.Costs);
        Assert.Equal(TimeSpan.FromMilliseconds(1.6), model.Window);
        Assert.Equal(7, model.Share.Capacity.Iops);
    }

    [Fact]
    public void Impossibility_IsFoundInACachedOrInconsistentOrPartialResult()
    {
        Assert.Null(CalibrationAdmission.Impossibility(Good));
        Assert.All(
            [
                (WithCost(3, cost => cost with { RandomRead = 5000 }), "a cache answered"),
                (WithCost(0, cost => cost with { RandomWrite = 0 }), "a cache answered"),
                (Good with { Curve = [new(1, 9000, 1), .. Good.Curve.Skip(1)] }, "do not fit a depth of 1"),
                (Good with { Curve = [new(1, double.NaN, 1), .. Good.Curve.Skip(1)] }, "do not fit a depth of 1"),
                (Good with { Costs = [] }, "every size"),
            ],
            each =>
                Assert.Contains(each.Item2, CalibrationAdmission.Impossibility(each.Item1), StringComparison.Ordinal)
        );
    }

    [Fact]
    public void Doubt_IsRaisedByAnUnsteadyOrInvertedOrMuchChangedResult()
    {
        Assert.Null(CalibrationAdmission.Doubt(Good, Good));
        Assert.All(
            [
                (WithCost(1, cost => cost with { RandomRead = 160_000 }), "6250 IOPS and then 10000"),
                (WithCost(2, cost => cost with { RandomWrite = 90_000 }), "64 KB took less than half"),
                (WithCost(3, cost => cost with { RandomWrite = 9_000_000 }), "the last one gave 5000 IOPS, 250 MB/s"),
            ],
            each => Assert.Contains(each.Item2, CalibrationAdmission.Doubt(each.Item1, Good), StringComparison.Ordinal)
        );
    }

    private static Calibration WithCost(int index, Func<RequestCost, RequestCost> change) =>
        Good with
        {
            Costs = [.. Good.Costs.Select((cost, at) => at == index ? change(cost) : cost)],
        };
}
