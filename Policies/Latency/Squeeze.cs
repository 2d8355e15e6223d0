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
    private static readonly TimeSpan ShrinkPeriod = TimeSpan.FromMilliseconds(250);
    private static readonly TimeSpan GrowPeriod = TimeSpan.FromMilliseconds(500);

    /// <summary>If the tightest squeeze has not helped by then, the cause is elsewhere, and it is not tried for a while.</summary>
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(3);
    private static readonly TimeSpan Pause = TimeSpan.FromSeconds(30);

    private TimeSpan _changedAt;
    private TimeSpan _missedAt;
    private TimeSpan _pausedUntil;
    private TimeSpan? _tightestSince;

    /// <summary>Null for no limit.</summary>
    public double? Bytes { get; private set; }

    /// <param name="missed">Whether targets are being missed.</param>
    /// <param name="hasRoom">Whether they would still be safe with <see cref="Growth"/> times their latency.</param>
    /// <param name="inFlight">What the flows with no target have in flight, on this many hosts.</param>
    public void Follow(bool missed, Func<double, bool> hasRoom, double inFlight, int hosts, TimeSpan now)
    {
        double least = LeastBytes * Math.Max(1, hosts);
        _missedAt = missed ? now : _missedAt;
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
            && hasRoom(Growth)
        )
        {
            (Bytes, _changedAt) = (bytes > 4 * inFlight ? null : bytes * Growth, now);
        }
    }
}
