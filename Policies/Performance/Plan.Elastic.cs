using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One budget that is billed for its rate. The VM and the disk are empty unless each has a budget of its own.</summary>
/// <param name="Queue">Null for a pool.</param>
/// <param name="Rate">Of gears, their base.</param>
public sealed record Provision(ulong? Queue, Policy Policy, string Vm, string Disk, Rate Rate);

// The part of a plan for a queue's own ceiling, which gears or credits may move, and for what is billed.
public sealed partial class Plan
{
    private readonly Dictionary<Rates, string> _ceilingNames = [];

    public bool HasElasticCeilings { get; private set; }

    /// <summary>A policy is billed for its gears, or else for its floor or ceiling unless a pool above it is.</summary>
    public IEnumerable<Provision> Provisions()
    {
        ILookup<string, ulong> queues = PoliciesByQueue.ToLookup(queue => queue.Value.Name, queue => queue.Key);
        Lazy<HashSet<ulong>> reachable = new(ReachableQueues);
        return from policy in Set.Policies
               where !policy.IsNetwork && policy.FixedRate is not null
               where policy.Gears is not null || Tree.AncestorsOf(policy).All(pool => pool.FixedRate is null)
               from queue in policy.Per == Per.Policy
                   ? queues[policy.Name].Cast<ulong?>().DefaultIfEmpty()
                   : queues[policy.Name].Cast<ulong?>()
               let owner = policy.Per == Per.Policy ? new Owner("", "") : _owners[queue!.Value]
               where policy.Per == Per.Policy || (policy.Per == Per.Vm ? owner.Vm : owner.Disk).Length > 0
               where policy.Per == Per.Policy || reachable.Value.Contains(queue!.Value)
               select new Provision(queue, policy, owner.Vm, owner.Disk, policy.FixedRate!.Value);
    }

    /// <summary>Takes a change that <see cref="CeilingChange.IsPlain"/>, and returns the buckets that it moves.</summary>
    public List<ulong> Amend(CeilingChange change)
    {
        (Set, _tree) = (change.Set, null);
        List<ulong> queues =
        [
            .. PoliciesByQueue.Where(each => ReferenceEquals(each.Value, change.Before)).Select(each => each.Key),
        ];
        foreach (ulong queue in queues)
        {
            PoliciesByQueue[queue] = change.After;
            AddCeiling(Ceilings[queue] with { Name = NameOf(change.After.Max), Total = change.After.Max });
        }

        return queues;
    }

    // A policy for every VM also has a queue for one that an earlier policy takes whole.
    private HashSet<ulong> ReachableQueues()
    {
        static bool Covers(string pattern, string other) => pattern.Length == 0 || pattern == other;
        return
        [
            .. from site in Sites.Values
            let byVm = site.Rules.Values.Where(rule => rule is { IsCap: false, Route: null }).ToLookup(rule => rule.Vm)
            from rule in byVm.SelectMany(rules => rules)
            where
                !byVm[rule.Vm]
                    .Concat(byVm[""])
                    .Any(earlier =>
                        earlier.Rank < rule.Rank
                        && earlier.Operations.HasFlag(rule.Operations)
                        && Covers(earlier.File, rule.File)
                        && Covers(earlier.Disk, rule.Disk)
                        && Covers(earlier.Host, rule.Host)
                    )
            select rule.Target,
        ];
    }

    private string NameOf(Rates max) => _ceilingNames.GetValueOrDefault(max) ?? (_ceilingNames[max] = $"max {max}");

    // A burst is planned at its full rate, so that it needs no round to begin.
    private ulong[] OwnCeiling(Policy policy, Target target)
    {
        Rates max = policy.Max.WithoutTime;
        if (policy.Gears is not null || policy.Burst is not null)
        {
            _divided.UnionWith(target.Sites);
            HasElasticCeilings = true;
        }

        return policy switch
        {
            { Gears: { } gears } => [AddCeiling(target, $"{gears}", max.With(gears.Base), max.With(gears.Base)).Id],
            { Burst: { } burst } =>
            [
                AddCeiling(target, $"max {max}, bursting to {burst.Rate}", max.With(burst.Rate), max).Id,
            ],
            _ => max.IsZero ? [] : [AddCeiling(target, NameOf(max), max).Id],
        };
    }
}
