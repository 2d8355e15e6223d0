using System.Runtime.InteropServices;
using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using Wire = IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>What a site has been sent, and so the changes that bring it to what is wanted.</summary>
internal sealed class SiteState(Site site)
{
    /// <summary>A slice that has moved by less than this is not worth a batch.</summary>
    private const double Noise = 0.002;

    /// <summary>A new weight costs a queue its place in the fair order.</summary>
    private const double WeightNoise = 0.01;

    /// <summary>Learned costs that have moved by more than this are worth the slave's cache, and other sites' batches.</summary>
    private const double LastingCostChange = 0.25;

    private readonly Dictionary<ulong, Slice> _buckets = [];
    private readonly Dictionary<ulong, QueueService> _queues = [];
    private readonly List<ulong> _allocatedBuckets = [];
    private readonly List<ulong> _allocatedQueues = [];
    private SitePlan? _plan;
    private Window? _window;
    private double _squeeze;
    private CostTable? _lastingCosts;
    private CostTable? _costs;
    private bool _isOutdated;

    /// <summary>Only the slices that fall. They go out first, so that a budget is never handed out twice.</summary>
    public Wire.DeviceChanges? Lower(Allocation allocation)
    {
        Wire.DeviceChanges changes = new() { Device = site.Device };
        foreach ((ulong id, Slice wanted) in allocation.BucketsAt(site))
        {
            if (_buckets.TryGetValue(id, out Slice sent) && Falls(sent.Rates * 0.95, wanted.Rates))
            {
                changes.Buckets.Add(Messages.Of(id, _buckets[id] = wanted));
            }
        }

        return changes.Buckets.Count > 0 ? changes : null;
    }

    /// <summary>The site keeps its part of each of these ceilings, until a round divides them again.</summary>
    /// <remarks>Never null: a slave forgets the rules of a device that a new generation does not name.</remarks>
    public Wire.DeviceChanges Amend(IEnumerable<ulong> buckets, CeilingChange change)
    {
        Wire.DeviceChanges changes = new() { Device = site.Device };
        foreach (ulong id in buckets.Where(_buckets.ContainsKey))
        {
            changes.Buckets.Add(
                Messages.Of(
                    id,
                    _buckets[id] = new(change.Scale(_buckets[id].Rates), change.Scale(_buckets[id].Resting))
                )
            );
        }

        return changes;
    }

    /// <summary>For a plan that was amended without it.</summary>
    public void Outdate() => _isOutdated = true;

    /// <summary>Null if the site has everything.</summary>
    public Wire.DeviceChanges? Update(SitePlan plan, Allocation allocation)
    {
        Wire.DeviceChanges changes = new() { Device = site.Device };
        bool newPlan = plan != _plan || _isOutdated;
        CostTable? costs = allocation.CostsAt(site);
        DeviceSettings settings = plan.Settings.With(costs);
        if (newPlan || costs?.IsWithin(LastingCostChange, _lastingCosts) == false)
        {
            (changes.Settings, _lastingCosts, _costs) = (Messages.Of(settings), costs, costs);
        }

        if (newPlan)
        {
            changes.RemovedRules.AddRange(_plan?.Rules.Keys.Where(id => !plan.Rules.ContainsKey(id)) ?? []);
            changes.Rules.AddRange(
                plan.Rules.Where(rule => rule.Value != _plan?.Rules.GetValueOrDefault(rule.Key))
                    .Select(rule => Messages.Of(rule.Key, rule.Value))
            );
            (_plan, _isOutdated) = (plan, false);
        }

        Window? window = allocation.WindowAt(site);
        double squeeze = allocation.Latency.Squeezes.GetValueOrDefault(site);
        if (
            (window is null ? _window is not null : changes.Settings is not null || !IsNear(window.Value, _window))
            || squeeze != _squeeze
            || (changes.Settings is not null && squeeze > 0)
            || (settings.HasTurns && costs != _costs)
        )
        {
            (changes.LiveSettings, _costs) = (Messages.Of(settings, _window = window, _squeeze = squeeze), costs);
        }

        Follow(_buckets, plan.Buckets, allocation.BucketsAt(site), _allocatedBuckets, newPlan, IsNear, (id, slice) =>
            changes.Buckets.Add(Messages.Of(id, slice))
        );
        Follow(_queues, plan.Queues, allocation.QueuesAt(site), _allocatedQueues, newPlan, IsNear, (id, service) =>
            changes.Queues.Add(Messages.Of(id, service))
        );
        return
            (changes.Settings ?? changes.LiveSettings) is not null || changes.Buckets.Count + changes.Queues.Count > 0
            ? changes
            : null;
    }

    private static bool IsNear(Window wanted, Window? sent) =>
        sent is { } had
        && had.MayPause == wanted.MayPause
        && Math.Abs(wanted.Nanoseconds - had.Nanoseconds) <= Noise * had.Nanoseconds;

    private static bool IsNear(Slice a, Slice b) => a.Resting == b.Resting && IsNear(a.Rates, b.Rates);

    private static bool IsNear(QueueService a, QueueService b) =>
        IsNear(Rates.Of(a.Floor), Rates.Of(b.Floor))
        && (a.Mark, a.Slack) == (b.Mark, b.Slack)
        && a.Weight.Currency == b.Weight.Currency
        && Math.Abs(a.Weight.PerSecond - b.Weight.PerSecond) <= WeightNoise * b.Weight.PerSecond;

    private static bool IsNear(Rates a, Rates b) => !Falls(b * (1 - Noise), a) && !Falls(a, b * (1 + Noise));

    private static bool Falls(Rates from, Rates to) =>
        to.Iops < from.Iops || to.BytesPerSecond < from.BytesPerSecond || to.DeviceNanoseconds < from.DeviceNanoseconds;

    // Under an unchanged plan only what is, or was just, allocated can differ; so a round does not grow with the policies.
    private static void Follow<T>(
        Dictionary<ulong, T> sent,
        Dictionary<ulong, T> planned,
        Dictionary<ulong, T> allocated,
        List<ulong> allocatedBefore,
        bool newPlan,
        Func<T, T, bool> isNear,
        Action<ulong, T> send
    )
        where T : notnull
    {
        if (newPlan)
        {
            sent.Keys.Where(id => !planned.ContainsKey(id)).ToList().ForEach(id => sent.Remove(id));
            sent.EnsureCapacity(planned.Count);
        }

        void Want(ulong id, T wanted)
        {
            ref T? had = ref CollectionsMarshal.GetValueRefOrAddDefault(sent, id, out bool wasSent);
            if (!wasSent || !(newPlan ? EqualityComparer<T>.Default.Equals(had, wanted) : isNear(had!, wanted)))
            {
                had = wanted;
                send(id, wanted);
            }
        }

        foreach ((ulong id, T wanted) in allocated)
        {
            Want(id, wanted);
        }

        foreach (
            ulong id in (newPlan ? planned.Keys : allocatedBefore.AsEnumerable()).Where(id =>
                !allocated.ContainsKey(id)
            )
        )
        {
            Want(id, planned[id]);
        }

        allocatedBefore.Clear();
        allocatedBefore.AddRange(allocated.Keys);
    }
}
