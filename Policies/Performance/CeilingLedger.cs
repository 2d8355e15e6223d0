using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>
/// Slices follow demand a round late, so a ceiling on several sites delivers a little less or more than it should.
/// This keeps the balance from round to round, and repays it.
/// </summary>
public sealed class CeilingLedger
{
    private const double RepaymentSeconds = 1;
    private const double MostAdded = 0.1;
    private const double MostTaken = 0.2;

    private Dictionary<(ulong Id, Rates Total), double> _owed = [];
    private Dictionary<(ulong Id, Rates Total), double> _before = [];
    private TimeSpan _now;
    private double _seconds;

    public void BeginRound(TimeSpan now) =>
        (_before, _owed, _seconds, _now) = (_owed, [], (now - _now).TotalSeconds, now);

    /// <summary>By how much the ceiling's slices are widened in this round.</summary>
    /// <param name="available">The part of it that the sites in contact have.</param>
    /// <param name="given">What their flows have just had, and <paramref name="waited"/> whether any waited for it.</param>
    public double FactorOf(Budget ceiling, double available, Rates given, bool waited)
    {
        double unused = 1 - ceiling.Total.NonZero().Max(rate => given[rate.Currency] / (rate.PerSecond * available));

        // Nothing is owed to flows that did not wait, nor for the time before they did.
        double owed = _before.TryGetValue((ceiling.Id, ceiling.Total), out double balance)
            ? balance + (unused * _seconds)
            : 0;
        double part = Math.Clamp(owed / RepaymentSeconds, -MostTaken, MostAdded);
        if (waited)
        {
            _owed[(ceiling.Id, ceiling.Total)] = part * RepaymentSeconds;
        }

        return waited ? 1 + part : 1;
    }
}
