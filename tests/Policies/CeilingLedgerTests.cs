using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class CeilingLedgerTests
{
    private readonly CeilingLedger _ledger = new();
    private TimeSpan _now;

    [Theory]
    [InlineData(1000)]
    [InlineData(16_000)]
    public void FactorOf_CeilingThatHasJustChanged_RepaysNothingForTheOldOne(double ceiling)
    {
        Round(4000, given: 4000);
        Round(ceiling, given: 4000);
        Round(ceiling, given: 4000);

        Assert.All(Enumerable.Range(0, 10), _ => Assert.Equal(1, Round(ceiling, given: ceiling)));
        Assert.Equal(0.95, Round(ceiling, given: 2 * ceiling), precision: 9);
    }

    private double Round(double ceiling, double given)
    {
        _ledger.BeginRound(_now += TimeSpan.FromMilliseconds(50));
        return _ledger.FactorOf(new Budget(1, "", new Rates(ceiling, 0), []), 1, new Rates(given, 0), waited: true);
    }
}
