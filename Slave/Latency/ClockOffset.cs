namespace IOFlow.Slave.Latency;

/// <summary>
/// Splits round trips into their two directions, between clocks that are not synchronized. It takes the shortest
/// round trip to be symmetric, and no direction ever to be faster than half of that.
/// </summary>
internal sealed class ClockOffset
{
    private const double NearlyShortest = 1.25;

    /// <summary>More than two crystals drift apart.</summary>
    private const double MostDrift = 100e-6;

    private long _offsetNs;
    private long _lastNs;

    public long LeastNs { get; private set; } = long.MaxValue;

    public (long RequestNs, long ReturnNs) Split(Probe answer, long nowNs)
    {
        (long there, long back) = (answer.ArrivedNs - answer.SentNs, nowNs - answer.AnsweredNs);
        long roundTrip = Math.Max(0, there + back);
        LeastNs = Math.Min(LeastNs, roundTrip / 2);
        if (roundTrip / 2 <= NearlyShortest * LeastNs)
        {
            _offsetNs = there - (roundTrip / 2);
        }
        else
        {
            // Under lasting congestion the clocks are followed by the direction that has less of it.
            long request = Math.Clamp(there - _offsetNs, LeastNs, roundTrip - LeastNs);
            long drift = (long)(MostDrift * (nowNs - _lastNs)) * (request < roundTrip / 2 ? -1 : 1);
            _offsetNs = there - Math.Clamp(request + drift, LeastNs, roundTrip - LeastNs);
        }

        _lastNs = nowNs;
        return (there - _offsetNs, roundTrip - (there - _offsetNs));
    }
}
