using CsCheck;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class DivvyTests
{
    private const double Any = double.PositiveInfinity;

    [Fact]
    public void Of_AnyStakes_AgreesWithAPlainSearchForTheLevel()
    {
        // Few values, so that floors and limits often tie.
        Gen<Stake> stake = Gen.Select(Gen.Int[0, 4], Gen.OneOfConst(0, 1, 2, 7, Any), Gen.OneOfConst(1, 2, 3, 1e6))
            .Select((floor, room, weight) => new Stake(floor * 100, (floor + room) * 100, weight));
        Gen.Select(Gen.Int[1, 40].Select(hundreds => hundreds * 100.0), stake.Array[1, 8])
            .Sample(
                (capacity, stakes) =>
                    Assert.Equal(
                        Reference(capacity, stakes),
                        Divvy.Of(capacity, stakes),
                        (a, b) => Math.Abs(a - b) < 1e-3
                    ),
                seed: "0000000000a1",
                iter: 5000,
                threads: 1
            );
    }

    [Fact]
    public void Division_OfThePapersFigure3_GivesItsFloorsLimitsAndShares()
    {
        Pool[] vms =
        [
            new()
            {
                Queue = 0,
                Floor = 400,
                Weight = 1,
            },
            new()
            {
                Queue = 1,
                Floor = 200,
                Weight = 2,
            },
            new()
            {
                Queue = 2,
                Max = new(500, 0),
                Weight = 1,
            },
            new()
            {
                Queue = 3,
                Max = new(500, 0),
                Weight = 1,
            },
        ];
        Pool e = new()
        {
            Floor = 600,
            Weight = 3,
            Children = vms[..2],
        };
        Pool f = new()
        {
            Max = new(500, 0),
            Weight = 1,
            Children = vms[2..],
        };
        Pool root = new() { Children = [e, f] };
        double[] demands = [600, 400, 400, 100];
        PoolDivision byDemand = new(vm => demands[vm.Queue!.Value])
        {
            LimitOf = node => node.Max.IsZero ? Any : node.Max.Iops,
        };
        IEnumerable<double> Parts(Dictionary<Pool, double> allowed) =>
            new[] { e, f }.Concat(vms).Select(node => Math.Round(allowed[node], 6));

        // The figure gives B a floor of 500, above its demand and against the paper's own rule.
        Assert.Equal([900, 300, 500, 400, 200, 100], Parts(byDemand.Of(root, 1200)));
        Assert.Equal([1800, 500, 600, 1200, 400, 100], Parts(byDemand.Of(root, 2300)));
        Assert.Equal(
            [750, 250, 250, 500, 125, 125],
            Parts(new PoolDivision(_ => Any) { FloorOf = _ => 0 }.Of(root, 1000))
        );
    }

    private static double[] Reference(double capacity, Stake[] stakes)
    {
        double floors = stakes.Sum(stake => stake.Floor);
        double[] At(double level) =>
            [.. stakes.Select(stake => Math.Clamp(stake.Weight * level, stake.Floor, stake.Limit))];
        (double low, double high) = (0, capacity);
        for (int step = 0; step < 100; step++)
        {
            double middle = (low + high) / 2;
            (low, high) = At(middle).Sum() < capacity ? (middle, high) : (low, middle);
        }

        return floors >= capacity ? [.. stakes.Select(stake => stake.Floor * capacity / floors)] : At(high);
    }
}
