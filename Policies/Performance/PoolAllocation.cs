using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>What the flows of one pool ask of it in a round, and so what its leaves get.</summary>
/// <param name="flows">By queue.</param>
internal sealed class PoolAllocation(PoolPlan pool, ILookup<ulong, (Site Site, FlowDemand Demand)> flows)
{
    /// <summary>Below this many normalized IOs a second, a flow counts as idle.</summary>
    private const double Idle = 0.1;

    private static readonly Rates Unlimited = Rates.From(_ => double.PositiveInfinity);

    /// <summary>The totals of the busy leaves' shares of the ceilings, by queue. Zero is unlimited.</summary>
    public Dictionary<ulong, Rates> Shares(Func<Pool, double> available)
    {
        Dictionary<Pool, Rates> demands = [];
        foreach (Pool leaf in pool.Root.Leaves)
        {
            if (pool.Shares.TryGetValue(leaf.Queue!.Value, out Budget? share))
            {
                Rates demand = Sum(
                    FlowsOf(leaf)
                        .Where(flow => flow.Demand.Buckets.Contains(share.Id))
                        .Select(flow => flow.Demand.OfBucket(share.Id) ?? Unlimited)
                );
                if (demand.Iops > Idle)
                {
                    demands[leaf] = demand;
                }
            }
        }

        Dictionary<Pool, Rates> shapes = [];
        Rates ShapeOf(Pool node) =>
            shapes.TryGetValue(node, out Rates shape)
                ? shape
                : shapes[node] = Sum(FlowsOf(node).Select(flow => flow.Demand.RequestSize));
        return pool.Allowances(demands, ShapeOf, available)
            .ToDictionary(
                share => share.Key,
                share =>
                    Rates.From(currency =>
                        double.IsInfinity(share.Value[currency]) ? 0 : Math.Max(share.Value[currency], 1e-3)
                    )
            );
    }

    /// <summary>The busy leaves' floors over all their sites, by queue.</summary>
    public Dictionary<ulong, double> Floors(Func<Site, bool> isScheduler) =>
        pool.Floors(leaf =>
            Sum(FlowsOf(leaf).Where(flow => isScheduler(flow.Site)).Select(flow => flow.Demand.OfDevice() ?? Unlimited))
                is { Iops: > Idle } demand
                ? demand[pool.Unit]
                : 0
        );

    /// <summary>The busy leaves' weights at one device, by queue, such that together they weigh as the pool.</summary>
    /// <param name="floorOf">A queue's floor at the device.</param>
    public Dictionary<ulong, Rate> Weights(SharedDevice device, Func<ulong, double> floorOf)
    {
        HashSet<Site> sites = [.. device.Sites];
        Dictionary<Pool, (double Time, double Units, bool Hungry)> use = [];
        (double Time, double Units, bool Hungry) Measure(Pool node)
        {
            (double Time, double Units, bool Hungry)[] parts = node.Queue is null
                ? [.. node.Children.Select(Measure)]
                :
                [
                    .. from flow in FlowsOf(node)
                    where sites.Contains(flow.Site)
                    let hungry = flow.Demand.OfDevice() is null
                    let rate = flow.Demand.Rate.Iops > Idle
                        ? flow.Demand.Rate
                        : flow.Demand.RequestSize * (hungry ? Idle : 0)
                    select (device.Model.NanosecondsFor(rate, flow.Demand), rate[pool.Unit], hungry),
                ];
            return use[node] = (
                parts.Sum(part => part.Time),
                parts.Sum(part => part.Units),
                parts.Any(part => part.Hungry)
            );
        }

        if (Measure(pool.Root).Time == 0)
        {
            return [];
        }

        double TimePerUnit(Pool node) => use[node].Units > 0 ? use[node].Time / use[node].Units : 1;
        double Spare(Pool leaf) =>
            Math.Max(use[leaf].Time * 1e-6, use[leaf].Time - (floorOf(leaf.Queue!.Value) * TimePerUnit(leaf)));
        double spare = pool.Root.Leaves.Where(leaf => use[leaf].Time > 0).Sum(Spare);

        // What the pool has is only its due while some leaf wants more, and then the leaves that do not need less of it.
        bool measured = use[pool.Root].Hungry && spare > 0.01 * use[pool.Root].Time;
        double weight =
            pool.Weight.PerSecond * (pool.Weight.Currency == Currency.DeviceNanoseconds ? 1 : TimePerUnit(pool.Root));
        return pool.WeightParts(
                spare,
                leaf =>
                    use[leaf].Time == 0 ? 0
                    : measured && !use[leaf].Hungry ? Spare(leaf)
                    : double.PositiveInfinity,
                TimePerUnit
            )
            .ToDictionary(
                part => part.Key,
                part => new Rate(Currency.DeviceNanoseconds, weight * Math.Min(1, part.Value))
            );
    }

    private static Rates Sum(IEnumerable<Rates> rates) => rates.Aggregate(default(Rates), (sum, each) => sum + each);

    private IEnumerable<(Site Site, FlowDemand Demand)> FlowsOf(Pool node) =>
        node.Leaves.SelectMany(leaf => flows[leaf.Queue!.Value]);
}
