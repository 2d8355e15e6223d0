using CsCheck;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class BudgetDivisionTests
{
    private static readonly Site[] Sites =
    [
        .. Enumerable.Range(0, 4).Select(i => new Site($"host{i}", "s", 0, SiteRole.Client, "X", "")),
    ];
    private static readonly Budget Thousand = new(1, "", new Rates(1000, 0), Sites);
    private static readonly Rates Small = new(1, 4096);

    private readonly BudgetDivision _division = new();

    [Fact]
    public void Level_DemandsOfAnyScale_UsesUpTheCapacityOrMeetsThemAll()
    {
        Gen<double> demand = Gen.OneOf(
            Gen.Double[-9, 1].Select(power => Math.Pow(10, power)),
            Gen.Const(double.PositiveInfinity)
        );
        Sample.ForAll(Gen.Select(demand, Gen.Double[0.001, 1]).Array[0, 200], claims =>
        {
            double level = MaxMin.Level(
                [.. claims.Select(claim => claim.Item1)],
                [.. claims.Select(claim => claim.Item2)],
                1
            );

            double used = claims.Sum(claim => Math.Min(claim.Item1, level) * claim.Item2);
            Assert.InRange(used, double.IsInfinity(level) ? 0 : 1 - 1e-9, 1 + 1e-9);
        });
    }

    [Fact]
    public void Divide_AnyDemands_GivesWhatFillingDropByDropWould()
    {
        Gen<(int Site, int Demand)[]> demands = Gen.Select(
            Gen.Int[0, 3],
            Gen.OneOf(Gen.Int[1, 600], Gen.Const(int.MaxValue))
        ).Array[1, 8];
        Sample.ForAll(demands, flows =>
        {
            double[] got = new double[flows.Length];
            for (
                double left = 1000;
                left > 0 && got.Zip(flows).Any(flow => flow.First < flow.Second.Demand);
                left -= 0.25
            )
            {
                got[Enumerable.Range(0, flows.Length).Where(i => got[i] < flows[i].Demand).MinBy(i => got[i])] += 0.25;
            }

            Slice[] slices = new BudgetDivision().Divide(
                Thousand,
                [
                    .. flows.Select(flow => new Claim(
                        Sites[flow.Site],
                        flow.Demand == int.MaxValue ? null : Small * flow.Demand,
                        Small
                    )),
                ],
                new Dictionary<Site, Slice?>()
            );

            for (int site = 0; site < Sites.Length; site++)
            {
                int[] own = [.. Enumerable.Range(0, flows.Length).Where(i => flows[i].Site == site)];
                double used = Math.Min(slices[site].Rates.Iops, own.Sum(i => (double)flows[i].Demand));
                Assert.Equal(own.Sum(i => got[i]), used, tolerance: 2);
                Assert.True(slices[site].Rates.Iops > 0);
            }

            Assert.InRange(slices.Sum(slice => slice.Resting.Iops), 999.999, 1040.001);
        });
    }

    [Fact]
    public void Divide_TwoCurrencies_UsesUpTheOneThatBinds()
    {
        Budget budget = Thousand with { Total = new Rates(1000, 1000 * 4096) };

        Slice[] slices = _division.Divide(
            budget,
            [new(Sites[0], null, new Rates(1, 1024)), new(Sites[1], null, new Rates(1, 16384))],
            new Dictionary<Site, Slice?>()
        );

        Assert.Equal((800, 200), (Math.Round(slices[0].Rates.Iops), Math.Round(slices[1].Rates.Iops)));
        Assert.Equal(800 * 4096, slices[1].Rates.BytesPerSecond, tolerance: 1);
    }

    [Theory]
    [InlineData(10, 990)]
    [InlineData(600, 400)]
    [InlineData(1000, 50)]
    [InlineData(null, 750)]
    public void Divide_SiteOutOfContact_KeepsWhatItHoldsFromTheOthers(int? held, double left)
    {
        Dictionary<Site, Slice?> lost = new()
        {
            [Sites[1]] = held is { } iops ? new Slice(new Rates(iops, 0), new Rates(5, 0)) : null,
        };

        Slice[] slices = _division.Divide(Thousand, [new(Sites[0], null, Small), new(Sites[1], null, Small)], lost);

        Assert.Equal(left, slices[0].Rates.Iops, tolerance: 1e-6);
        Assert.Equal(left, slices[0].Resting.Iops, tolerance: 1e-6);
    }

    [Fact]
    public void Divide_AfterOtherBudgets_GivesWhatItWouldAlone()
    {
        Claim[] claims = [new(Sites[0], Small * 100, Small), new(Sites[2], null, Small), new(Sites[3], null, Small)];
        (Budget Budget, Dictionary<Site, Slice?> Lost)[] turns =
        [
            (Thousand, new() { [Sites[2]] = null }),
            (Thousand with { Homes = Sites[1..2].ToHashSet() }, []),
            (Thousand with { Sites = [Sites[3], Sites[0]] }, []),
            (Thousand with { Sites = [Sites[0], Sites[3]] }, []),
            (Thousand, []),
        ];

        Assert.All(turns, turn =>
            Assert.Equal(
                new BudgetDivision().Divide(turn.Budget, claims, turn.Lost),
                _division.Divide(turn.Budget, claims, turn.Lost)
            )
        );
    }

    [Fact]
    public void Demand_FlowThatWaitsPartOfTheTimeThenStops_IsScaledUpThenZero()
    {
        FlowDemand demand = new();
        void Observe(double requests, long held, double waiting) =>
            demand.Observe(0.05, Small * requests, requests, held, [new(1, waiting)], 0, inFlight: 0);

        Observe(50, 8, 0.95);
        Assert.Null(demand.OfBucket(1));
        Observe(50, 1, 0.5);
        Assert.Equal(2000, demand.OfBucket(1)!.Value.Iops, tolerance: 1e-6);
        Observe(0, 0, 0);
        Assert.Equal(0, demand.OfBucket(1)!.Value.Iops);
    }
}
