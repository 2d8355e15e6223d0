using IOFlow.Protocol.Control;

namespace IOFlow.Slave;

/// <summary>
/// When a stage reports, for the real clock and the simulator's. Its owner waits for <see cref="Spacing"/>, then for
/// an event or <see cref="Patience"/>, and reports on each device.
/// </summary>
/// <param name="followUp">The first report is due at once.</param>
internal sealed class ReportPacing(TimeProvider time, bool followUp = false)
{
    public static readonly TimeSpan Spacing = TimeSpan.FromMilliseconds(50);

    private static readonly TimeSpan FullPeriod = TimeSpan.FromSeconds(1);

    private long _lastFull = time.GetTimestamp();
    private bool _followUp = followUp;

    /// <summary>How long to wait for an event before reporting without one.</summary>
    public TimeSpan Patience =>
        !_followUp && FullPeriod - time.GetElapsedTime(_lastFull) is { Ticks: > 0 } left ? left : TimeSpan.Zero;

    /// <summary>Returns whether the reports now due are full ones, with histograms.</summary>
    public bool Begin(bool afterEvent)
    {
        bool full = (!afterEvent && !_followUp) || time.GetElapsedTime(_lastFull) >= FullPeriod;
        (_lastFull, _followUp) = (full ? time.GetTimestamp() : _lastFull, false);
        return full;
    }

    /// <summary>Going idle raises no event, so a watched device is asked again until it has nothing to say.</summary>
    public void Note(Report report, bool watched) => _followUp |= watched && report.Flows.Count > 0;
}
