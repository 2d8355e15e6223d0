using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

// The part of a plan that makes a pool's policies into flat queues.
public sealed partial class Plan
{
    private static ulong BucketOf(Policy pool) => Hash($"{pool.Id} pool");

    private void AddPool(Policy root, Dictionary<string, List<Target>> targets)
    {
        IReadOnlyList<Policy> members = Tree.Subtree(root);
        Currency unit = members.Select(policy => policy.Min).FirstOrDefault(min => min is not null)?.Currency
            ?? default;
        Pool top = NodesOf(root, Set.Spare, targets).Single();
        PoolPlan pool = new(
            top,
            unit,
            TopWeightOf(root with { Min = top.Floor > 0 ? new Rate(unit, top.Floor) : null })
        );
        Dictionary<ulong, double> floors = pool.Floors(_ => double.PositiveInfinity);
        Dictionary<ulong, double> weights = pool.WeightParts(1, _ => double.PositiveInfinity, _ => 1);
        Dictionary<string, Budget> ceilings = members
            .Where(policy => Tree.IsPool(policy) && !policy.Max.WithoutTime.IsZero)
            .ToDictionary(policy => policy.Name, policy => AddPoolCeiling(policy, targets));
        pool.Ceilings.AddRange(ceilings.Values);
        bool ordered = members.Any(policy => policy.AsksForOrder);
        foreach (Policy policy in members)
        {
            Policy[] path = [.. Tree.PathOf(policy)];
            Budget[] above = [.. path.Select(each => ceilings.GetValueOrDefault(each.Name)).OfType<Budget>()];
            foreach (Target target in targets[policy.Name])
            {
                PoolsByQueue[target.Id] = pool;
                _divided.UnionWith(target.Sites);
                _ordered.UnionWith(ordered ? target.Sites.Where(_schedulers.Contains) : []);
                AddQueue(
                    target,
                    policy,
                    new Rate(unit, floors.GetValueOrDefault(target.Id)),
                    pool.Weight with
                    {
                        PerSecond = pool.Weight.PerSecond * weights[target.Id],
                    },
                    path.FirstOrDefault(each => each.SetsPriority)?.Priority ?? Policy.NormalPriority,
                    [
                        .. Tree.IsPool(policy) ? [] : OwnCeiling(policy, target),
                        .. above.Select(ceiling => ceiling.Id),
                        .. AddShare(pool, target, above),
                    ]
                );

                // A leaf that has none of its pool's floor while its siblings are busy can still be lent some.
                if (!Floors.ContainsKey(target.Id) && path.Any(each => each.Min is not null))
                {
                    Floors[target.Id] = new Budget(
                        target.Id,
                        policy.Name,
                        default,
                        [.. target.Sites.Where(_schedulers.Contains)]
                    );
                }
            }
        }
    }

    /// <summary>One node for a pool; for any other policy, one for each copy of its budget.</summary>
    private IEnumerable<Pool> NodesOf(Policy policy, SpareRule inherited, Dictionary<string, List<Target>> targets)
    {
        if (!Tree.IsPool(policy))
        {
            return targets[policy.Name]
                .Select(target => new Pool
                {
                    Queue = target.Id,
                    Floor = policy.Min?.PerSecond ?? 0,
                    SetsFloor = policy.Min is not null,
                    Weight = policy.Weight,
                });
        }

        SpareRule spare = policy.Spare ?? inherited;
        Pool[] children =
        [
            .. targets[policy.Name].Select(target => new Pool { Queue = target.Id }),
            .. Tree.ChildrenOf(policy).SelectMany(child => NodesOf(child, spare, targets)),
        ];
        return
        [
            new Pool
            {
                Floor = policy.Min?.PerSecond ?? children.Sum(child => child.Floor),
                SetsFloor = policy.Min is not null,
                Max = policy.Max.WithoutTime,
                Bucket = BucketOf(policy),
                Weight = policy.Weight,
                ByMin = spare == SpareRule.ByMin,
                Children = children,
            },
        ];
    }

    private Budget AddPoolCeiling(Policy pool, Dictionary<string, List<Target>> targets)
    {
        Target[] leaves = [.. Tree.Subtree(pool).SelectMany(policy => targets[policy.Name])];
        Target all = new(BucketOf(pool))
        {
            Sites = [.. leaves.SelectMany(ChargersOf).Distinct()],
            IsMoving = leaves.Any(leaf => leaf.IsMoving),
        };
        leaves.SelectMany(leaf => leaf.Identities).ToList().ForEach(all.Add);
        return AddCeiling(all, $"max {pool.Max.WithoutTime} of {pool.Name}", pool.Max.WithoutTime);
    }

    private ulong[] AddShare(PoolPlan pool, Target leaf, Budget[] above)
    {
        if (above.Length == 0)
        {
            return [];
        }

        Budget share = pool.Shares[leaf.Id] = new(
            Hash($"{leaf.Id} share"),
            string.Join(" or ", above.Select(ceiling => ceiling.Name)),
            Budget.Tightest(above),
            ChargersOf(leaf)
        );
        foreach (Site site in share.Sites)
        {
            Sites[site].Buckets[share.Id] = new Slice(share.Total, share.Total);
        }

        return [share.Id];
    }
}
