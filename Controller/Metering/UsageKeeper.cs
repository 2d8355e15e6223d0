using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Metering;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace IOFlow.Controller.Metering;

/// <summary>Moves usage from the ledger to the store, and reads it back.</summary>
internal sealed class UsageKeeper(
    ControlLoop loop,
    UsageLedger ledger,
    ControllerStore store,
    TimeProvider time,
    ILogger log
) : BackgroundService
{
    private static readonly TimeSpan Period = TimeSpan.FromSeconds(15);

    private readonly object _oneSave = new();

    /// <summary>From the start of one hour since 1970 to that of another.</summary>
    public ListUsageReply Read(long fromHour, long toHour)
    {
        Save(closed: false);
        UsageSum sum = new();
        foreach (ListUsageReply hour in store.Usage(fromHour, toHour))
        {
            sum.Add(hour);
        }

        (long from, long to) = (fromHour * HourlyUsage.HourMs, toHour * HourlyUsage.HourMs);
        long now = time.GetUtcNow().ToUnixTimeMilliseconds();
        List<UsageGap> unknown =
        [
            new()
            {
                Cause = "no usage is kept from that time",
                FromUnixMs = from,
                ToUnixMs = store.FirstUsageHour() * HourlyUsage.HourMs ?? now,
            },
            .. loop.Read((_, _) => ledger.Flows.OpenGaps(now).ToList()),
        ];
        unknown.ForEach(gap =>
            (gap.FromUnixMs, gap.ToUnixMs) = (Math.Max(from, gap.FromUnixMs), Math.Min(to, gap.ToUnixMs))
        );
        unknown.FindAll(gap => gap.FromUnixMs < gap.ToUnixMs).ForEach(sum.Add);
        return sum.ToReply();
    }

    public override async Task StopAsync(CancellationToken cancellationToken)
    {
        await base.StopAsync(cancellationToken);
        TrySave(closed: true);
    }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        using PeriodicTimer timer = new(Period, time);
        while (await timer.WaitForNextTickAsync(stoppingToken))
        {
            TrySave(closed: false);
        }
    }

    // Enforcement must go on with a full disk. The usage waits in the ledger.
    private void TrySave(bool closed)
    {
        try
        {
            Save(closed);
        }
        catch (IOFlowException error)
        {
            log.LogWarning("Usage is not stored yet: {Error}", error.Message);
        }
    }

    private void Save(bool closed)
    {
        lock (_oneSave)
        {
            ((HourlyUsage usage, Bookmarks bookmarks), TimeSpan retention) = loop.Read(
                (fleet, now) => (ledger.Drain(fleet, time.GetUtcNow(), now), fleet.Policies.Retention)
            );
            bookmarks.Closed = closed;
            try
            {
                store.AddUsage(usage, bookmarks, (int)retention.TotalHours);
            }
            catch (IOFlowException)
            {
                loop.Read(
                    (_, _) =>
                    {
                        ledger.Restore(usage);
                        return true;
                    }
                );
                throw;
            }
        }
    }
}
