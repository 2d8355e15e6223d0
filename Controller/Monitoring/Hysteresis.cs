using IOFlow.Controller.Store;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Monitoring;

/// <summary>Raises a condition that lasts, and clears it once it has stayed away. It reads no clock, and is not thread-safe.</summary>
/// <param name="stored">The newest first. What an earlier controller raised is not raised again.</param>
internal sealed class Hysteresis(IEnumerable<Alert> stored)
{
    private const int MostActive = 1000;

    /// <summary>Longer than the 12 s for which one forced release shows.</summary>
    private static readonly TimeSpan RaiseAfter = TimeSpan.FromSeconds(15);
    private static readonly TimeSpan ClearAfter = TimeSpan.FromSeconds(30);

    private readonly Dictionary<(uint Event, string Subject), (Alert Alert, TimeSpan SeenAt)> _active = stored
        .Where(alert => alert.State.Length > 0)
        .DistinctBy(alert => (alert.EventId, alert.Subject))
        .Where(alert => alert.State == "Raised")
        .ToDictionary(alert => (alert.EventId, alert.Subject), alert => (alert, TimeSpan.Zero));
    private Dictionary<(uint Event, string Subject), TimeSpan> _since = [];

    /// <summary>The newest first.</summary>
    public List<Alert> Active =>
        [.. _active.Values.Select(each => each.Alert).OrderByDescending(alert => alert.Time, StringComparer.Ordinal)];

    /// <summary>Returns the alerts that it raises and clears.</summary>
    /// <param name="now">Since this controller began.</param>
    public List<Alert> Observe(IEnumerable<Condition> conditions, TimeSpan now, DateTimeOffset wallClock)
    {
        List<Alert> news = [];
        (Dictionary<(uint, string), TimeSpan> before, _since) = (_since, []);
        foreach ((AlertKind kind, string subject, string message) in conditions)
        {
            (uint, string) key = ((uint)kind, subject);
            _since[key] = before.GetValueOrDefault(key, now);
            if (_active.TryGetValue(key, out (Alert Alert, TimeSpan) known))
            {
                _active[key] = (known.Alert, now);
            }
            else if (
                now - _since[key] >= RaiseAfter
                && (_active.Count < MostActive || kind < AlertKind.InsufficientThroughput)
            )
            {
                news.Add(
                    new()
                    {
                        Time = Audit.TextOf(wallClock),
                        Kind = $"{kind}",
                        EventId = (uint)kind,
                        State = "Raised",
                        Subject = subject,
                        Message = message,
                    }
                );
                _active[key] = (news[^1], now);
            }
        }

        foreach (
            ((uint, string) key, (Alert alert, _)) in _active
                .Where(each => now - each.Value.SeenAt >= ClearAfter)
                .ToList()
        )
        {
            _active.Remove(key);
            news.Add(new Alert(alert) { Time = Audit.TextOf(wallClock), State = "Cleared" });
        }

        return news;
    }
}
