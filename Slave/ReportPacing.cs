using IOFlow.Protocol.Control;

namespace IOFlow.Slave;

/// <summary>
/// When a stage reports, for the real clock and the simulator's. Its owner waits for <see cref="Spacing"/>, then for
/// an event or <see cref="Patience"/>, and reports on each device.
/// </summary>
/// <param name="followUp">The first report is due at once.</param>
internal sealed class ReportPacing(TimeProvider time, bool followUp = false)
{
    public static readonly TimeSpan LeastSpacing = TimeSpan.FromMilliseconds(50);

    private static readonly TimeSpan SpacingPerFlow = TimeSpan.FromMicroseconds(500);
    private static readonly TimeSpan FullPeriod = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan TimerSlack = TimeSpan.FromMilliseconds(5);

    private long _lastFull = time.GetTimestamp();
    private bool _followUp = followUp;
    private int _flows;

    /// <summary>How long to wait for an event before reporting without one.</summary>
    public TimeSpan Patience =>
        !_followUp && FullPeriod - time.GetElapsedTime(_lastFull) is { Ticks: > 0 } left ? left : TimeSpan.Zero;

    /// <summary>A stage with many busy flows reports less often, and so do those of a large fleet; but full reports stay on time.</summary>
    public TimeSpan Spacing(TimeSpan askedFor = default) =>
        TimeSpan.FromTicks(
            Math.Max(
                LeastSpacing.Ticks,
                Math.Min(
                    Math.Max(askedFor.Ticks, _flows * SpacingPerFlow.Ticks),
                    (FullPeriod - time.GetElapsedTime(_lastFull)).Ticks
                )
            )
        );

    /// <summary>Returns whether the reports now due are full ones, with histograms.</summary>
    public bool Begin(bool afterEvent)
    {
        bool full = (!afterEvent && !_followUp) || time.GetElapsedTime(_lastFull) >= FullPeriod - TimerSlack;
        (_lastFull, _followUp, _flows) = (full ? time.GetTimestamp() : _lastFull, false, 0);
        return full;
    }

    /// <summary>Going idle raises no event, so a watched device is asked again until it has nothing to say.</summary>
    public void Note(Report report, bool watched) =>
        (_followUp, _flows) = (_followUp || (watched && report.Flows.Count > 0), _flows + report.Flows.Count);
}
