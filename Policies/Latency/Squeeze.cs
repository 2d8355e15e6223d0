namespace IOFlow.Policies.Latency;

/// <summary>
/// How much the flows with no target may have in flight towards one server. It halves while targets are missed, and
/// grows back while they are safe.
/// </summary>
internal sealed class Squeeze
{
    /// <summary>For each host, so that squeezed flows still move.</summary>
    public const double LeastBytes = 64 << 10;

    private const double Growth = 1.25;
    private const double SafeStrain = 0.8;

    /// <summary>A flow that is this close to its best has no congestion, however close that is to its target.</summary>
    private const double NearlyBest = 1.1;
    private static readonly TimeSpan ShrinkPeriod = TimeSpan.FromMilliseconds(250);
    private static readonly TimeSpan GrowPeriod = TimeSpan.FromMilliseconds(500);

    /// <summary>If the tightest squeeze has not helped by then, the cause is elsewhere, and it is not tried for a while.</summary>
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(3);
    private static readonly TimeSpan Pause = TimeSpan.FromSeconds(30);

    private double _leastStrain = double.PositiveInfinity;
    private TimeSpan _changedAt;
    private TimeSpan _missedAt;
    private TimeSpan _pausedUntil;
    private TimeSpan? _tightestSince;

    /// <summary>Null for no limit.</summary>
    public double? Bytes { get; private set; }

    /// <param name="missed">Whether targets are being missed.</param>
    /// <param name="strain">The highest latency of a flow with a target, as a part of that target.</param>
    /// <param name="inFlight">What the flows with no target have in flight, on this many hosts.</param>
    public void Follow(bool missed, double strain, double inFlight, int hosts, TimeSpan now)
    {
        double least = LeastBytes * Math.Max(1, hosts);
        _missedAt = missed ? now : _missedAt;

        // A flow's best can rise, as with larger requests, so that of a squeeze which has long stood still is forgotten.
        bool isStale = Bytes is not null && now - _changedAt > Pause && now - _missedAt > Pause;
        _leastStrain = isStale ? strain : Math.Min(_leastStrain, strain > 0 ? strain : _leastStrain);
        _tightestSince = missed && Bytes <= least ? _tightestSince ?? now : null;
        if (now - _tightestSince > Patience)
        {
            (Bytes, _pausedUntil) = (null, now + Pause);
        }
        else if (missed && inFlight > 0 && now >= _pausedUntil && (Bytes is null || now - _changedAt >= ShrinkPeriod))
        {
            (Bytes, _changedAt) = (Math.Max(least, Math.Min(Bytes ?? inFlight, inFlight) / 2), now);
        }
        else if (
            Bytes is { } bytes
            && now - _changedAt >= GrowPeriod
            && now - _missedAt >= GrowPeriod
            && strain <= Math.Max(SafeStrain / Growth, NearlyBest * _leastStrain)
        )
        {
            (Bytes, _changedAt) = (bytes > 4 * inFlight ? null : bytes * Growth, now);
        }
    }
}
