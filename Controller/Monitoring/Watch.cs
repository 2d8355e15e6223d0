using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace IOFlow.Controller.Monitoring;

/// <summary>Takes the snapshots that alerts, the dashboard and the metrics share, so that watchers cost one a second at most.</summary>
internal sealed class Watch(ControlLoop loop, ControllerStore store, TimeProvider time, ILogger log) : BackgroundService
{
    private const int MostUnstored = 10_000;
    private static readonly TimeSpan Freshness = TimeSpan.FromMilliseconds(900);
    private static readonly TimeSpan Period = TimeSpan.FromSeconds(3);

    private readonly Hysteresis _alerts = new(store.Alerts(int.MaxValue));
    private readonly object _oneSnapshot = new();
    private (Snapshot Snapshot, long TakenAt)? _latest;

    public List<Alert> Active
    {
        get
        {
            lock (_alerts)
            {
                return _alerts.Active;
            }
        }
    }

    public Snapshot Look()
    {
        lock (_oneSnapshot)
        {
            if (_latest is not { } latest || time.GetElapsedTime(latest.TakenAt) > Freshness)
            {
                long began = time.GetTimestamp();
                _latest = (
                    loop.Read((fleet, now) => new Snapshot(fleet, fleet.CurrentPlan(time.GetUtcNow()), now)),
                    began
                );
            }

            return _latest.Value.Snapshot;
        }
    }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        long start = time.GetTimestamp();
        List<Alert> unstored = [];
        using PeriodicTimer timer = new(Period, time);
        while (await timer.WaitForNextTickAsync(stoppingToken))
        {
            IReadOnlyList<Condition> conditions = Look().Conditions;
            List<Alert> news;
            lock (_alerts)
            {
                news = _alerts.Observe(conditions, time.GetElapsedTime(start), time.GetUtcNow());
            }

            news.ForEach(Log);
            unstored = [.. unstored.Concat(news).TakeLast(MostUnstored)];
            unstored = unstored.Count > 0 && TryStore(unstored) ? [] : unstored;
        }
    }

    private void Log(Alert alert) =>
        log.Log(
            alert.State == "Raised" ? LogLevel.Warning : LogLevel.Information,
            (int)alert.EventId,
            "{State} {Kind} for '{Subject}': {Message}",
            alert.State,
            alert.Kind,
            alert.Subject,
            alert.Message.ReplaceLineEndings(" ")
        );

    private bool TryStore(List<Alert> alerts)
    {
        try
        {
            store.AddAlerts(alerts);
            return true;
        }
        catch (IOFlowException)
        {
            // They are in the log and among the active ones, and wait for the database.
            return false;
        }
    }
}
