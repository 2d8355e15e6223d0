using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Metering;

namespace IOFlow.Controller.Metering;

/// <summary>
/// All usage that is not stored yet. Spans are measured on the monotonic clock, and only placed by the wall clock. Like
/// the fleet, whose lock it shares, it reads no clock and does no IO.
/// </summary>
internal sealed class UsageLedger(Bookmarks stored)
{
    private readonly Dictionary<(ulong Queue, int Gear), ulong> _raisedMs = [];
    private readonly List<(Policy Before, long AtMs)> _amendments = [];
    private (ulong Queue, int Gear)[] _raised = [];
    private HourlyUsage _hours = new();
    private Plan? _plan;
    private long _observedMs;
    private long _settledMs;
    private long _billedUnixMs;

    public FlowLedger Flows { get; } = new(stored.Stages);

    /// <summary>After each round's decisions.</summary>
    public void Observe(Fleet fleet, DateTimeOffset wallClock, TimeSpan now)
    {
        (Plan plan, long wallMs, long nowMs) = (
            fleet.CurrentPlan(wallClock),
            wallClock.ToUnixTimeMilliseconds(),
            (long)now.TotalMilliseconds
        );
        foreach ((ulong, int) gear in _raised)
        {
            _raisedMs[gear] = _raisedMs.GetValueOrDefault(gear) + (ulong)(nowMs - _observedMs);
        }

        (_raised, _observedMs) = ([.. fleet.Elastic.Raised], nowMs);
        if (_plan is null)
        {
            Resume(plan, wallMs, nowMs);
        }
        else if (_plan != plan)
        {
            Settle(_plan, fleet, wallMs);
        }

        _plan = plan;
    }

    /// <summary>Before a policy is changed within the plan, so that the time until now is billed at its old rate.</summary>
    public void NoteAmendment(Policy before, Fleet fleet, DateTimeOffset wallClock, TimeSpan now)
    {
        Observe(fleet, wallClock, now);
        _amendments.Add((before, _observedMs));
    }

    /// <summary>Gives up all that has been counted, with the bookmarks that go with it.</summary>
    public (HourlyUsage Usage, Bookmarks Bookmarks) Drain(Fleet fleet, DateTimeOffset wallClock, TimeSpan now)
    {
        Observe(fleet, wallClock, now);
        Settle(_plan!, fleet, wallClock.ToUnixTimeMilliseconds());
        (HourlyUsage hours, _hours) = (_hours, new());
        return (
            hours,
            new Bookmarks
            {
                SettledUnixMs = _billedUnixMs = Math.Max(_billedUnixMs, wallClock.ToUnixTimeMilliseconds()),
                Stages = { Flows.Bookmarks.Select(stage => stage.Clone()) },
            }
        );
    }

    /// <summary>Takes back what could not be stored.</summary>
    public void Restore(HourlyUsage unstored)
    {
        _hours.Hours.ToList().ForEach(hour => unstored.At(hour.Key).Add(hour.Value.ToReply()));
        _hours = unstored;
    }

    // Stages keep their base rates while the controller is away, so that time is billed at those.
    private void Resume(Plan plan, long wallMs, long nowMs)
    {
        long awayMs = stored.SettledUnixMs == 0 ? 0 : wallMs - stored.SettledUnixMs;
        bool isCredible = Math.Abs(awayMs) <= HourlyUsage.LongestSpanMs;
        _settledMs = nowMs - (isCredible ? Math.Max(0, awayMs) : 0);
        _billedUnixMs = isCredible ? stored.SettledUnixMs : 0;
        string? cause =
            awayMs < 0 ? "its clock was set back, so the time that it was away is not billed"
            : !isCredible ? "it was away for more than 31 days, or its clock was wrong; that time is not billed"
            : awayMs > 0 && !stored.Closed && plan.Set.Policies.Any(policy => policy.Gears is not null)
                ? "it failed, so some time in higher gears may count as time in the base gear"
            : null;
        if (cause is not null)
        {
            _hours.AddGap("", cause, stored.SettledUnixMs, wallMs);
        }
    }

    private void Settle(Plan plan, Fleet fleet, long wallMs)
    {
        Flows.Settle(plan, fleet.Stages, _hours, wallMs);
        ILookup<Guid?, (Rate, ulong)> earlier = _amendments.ToLookup(
            each => each.Before.Id,
            each => (each.Before.FixedRate!.Value, (ulong)(each.AtMs - _settledMs))
        );
        (long spanMs, _settledMs) = (_observedMs - _settledMs, _observedMs);
        Usage[] sizes = [.. Provisioning.Sizes(plan, (ulong)spanMs, Flows.Flows, fleet.Inventories)];
        HashSet<(string, string)> disks =
        [
            .. Flows.Flows.Select(flow => (flow.Identity, flow.Disk.ToUpperInvariant())),
            .. sizes.Select(size => (size.Identity, size.Disk.ToUpperInvariant())),
        ];
        IEnumerable<Usage> provisioned = Provisioning
            .Rates(
                plan,
                (ulong)spanMs,
                _raisedMs.ToLookup(gear => gear.Key.Queue, gear => (gear.Key.Gear, gear.Value)),
                earlier
            )
            .Where(row => row.Disk.Length == 0 || disks.Contains((row.Identity, row.Disk.ToUpperInvariant())))
            .Concat(sizes);
        foreach (Usage usage in spanMs > 0 ? provisioned : [])
        {
            _hours.Add(usage, wallMs - spanMs, wallMs);
        }

        _raisedMs.Clear();
        _amendments.Clear();
    }
}
