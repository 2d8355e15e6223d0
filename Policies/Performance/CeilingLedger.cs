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

    /// <summary>For this long after a ceiling has changed, reports still show what the old one allowed.</summary>
    private static readonly TimeSpan Settling = TimeSpan.FromMilliseconds(200);

    private Dictionary<ulong, Balance> _owed = [];
    private Dictionary<ulong, Balance> _before = [];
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
        Balance balance = _before.GetValueOrDefault(ceiling.Id, new(ceiling.Total, Seconds: 0, CountsAfter: _now));
        balance = balance.Total == ceiling.Total ? balance : new(ceiling.Total, Seconds: 0, _now + Settling);
        double owed = _now > balance.CountsAfter ? balance.Seconds + (unused * _seconds) : 0;
        double part = Math.Clamp(owed / RepaymentSeconds, -MostTaken, MostAdded);
        if (waited)
        {
            _owed[ceiling.Id] = balance with { Seconds = part * RepaymentSeconds };
        }

        return waited ? 1 + part : 1;
    }

    /// <param name="Seconds">Of the total, that its flows are owed.</param>
    private readonly record struct Balance(Rates Total, double Seconds, TimeSpan CountsAfter);
}
