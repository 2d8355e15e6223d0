using IOFlow.Policies.Language;

namespace IOFlow.Policies.Admission;

/// <summary>That the policies make trees, and that each pool can give its children what they ask.</summary>
internal static class PoolAdmission
{
    /// <summary>Returns whether the trees are sound enough to be walked.</summary>
    public static bool CheckShape(IReadOnlyList<Policy> policies, PoolTree tree, ProblemList problems)
    {
        int errors = problems.ErrorCount;
        Dictionary<string, (int Depth, int Ceilings)> paths = new(StringComparer.OrdinalIgnoreCase);
        foreach (Policy policy in tree.Roots.SelectMany(tree.Subtree))
        {
            (int depth, int ceilings) = tree.ParentOf(policy) is { } parent ? paths[parent.Name] : default;
            int own =
                (policy.Max.WithoutTime.IsZero && policy.Gears is null ? 0 : 1)
                + Math.Sign(policy.Max.DeviceNanoseconds);
            paths[policy.Name] = (++depth, ceilings + own);
            string? fault =
                policy.Parent is not null && depth == 1
                    ? $"names the parent '{policy.Parent}', but no policy has that name"
                : depth == Limits.PoolDepth + 1 ? $"is past the limit of {Limits.PoolDepth} levels of pools"
                : ceilings <= Limits.NestedCeilings && ceilings + own > Limits.NestedCeilings
                    ? $"is past the limit of {Limits.NestedCeilings} ceilings within each other"
                : policy.Per != Per.Policy && tree.IsPool(policy)
                    ? "has both 'per' and children; put 'per' on the children"
                : (policy.Gears is not null || policy.Burst is not null) && tree.IsPool(policy)
                    ? "has children, so it can have neither 'gears' nor 'burst'; put them on the children"
                : policy.IsNetwork && tree.IsPool(policy) ? "matches packets, and so cannot be a pool"
                : null;
            if (fault is not null)
            {
                problems.Error(policy.Position, $"'{policy.Name}' {fault}");
            }
        }

        foreach (Policy policy in policies.Where(policy => !paths.ContainsKey(policy.Name)))
        {
            problems.Error(policy.Position, $"the parents of '{policy.Name}' go round in a circle");
        }

        return problems.ErrorCount == errors;
    }

    /// <param name="copies">How many budgets a policy with <c>per</c> stands for.</param>
    public static void CheckFloors(
        PoolTree tree,
        int normalizationBytes,
        Func<Policy, int> copies,
        ProblemList problems
    )
    {
        foreach (Policy root in tree.Roots.Where(tree.IsPool))
        {
            Policy[] floored = [.. tree.Subtree(root).Where(policy => policy.Min is not null)];
            if (
                floored.FirstOrDefault(policy => policy.Min!.Value.Currency != floored[0].Min!.Value.Currency) is
                { } odd
            )
            {
                problems.Error(
                    odd.Position,
                    $"the floors under '{root.Name}' must share a unit, but '{floored[0].Name}' has {floored[0].Min} and '{odd.Name}' has {odd.Min}"
                );
            }
            else if (floored.Length > 0)
            {
                Reserve(root, floored[0].Min!.Value.Currency);
            }
        }

        // A normalized IO carries at most so many bytes, but a byte ceiling sets no bound on small IOs.
        double Most(Rates max, Currency unit) =>
            new[] { max[unit], unit == Currency.Bytes ? max.Iops * normalizationBytes : 0 }
                .Where(rate => rate > 0)
                .DefaultIfEmpty()
                .Min();

        double Reserve(Policy policy, Currency unit)
        {
            Rate below = new(unit, tree.ChildrenOf(policy).Sum(child => Reserve(child, unit)));
            (string key, double room) = policy.Min is { } min
                ? ("min", min.PerSecond)
                : ("max", Most(policy.Max, unit));
            if (room > 0 && below.PerSecond > room * (1 + 1e-9))
            {
                problems.Error(
                    policy.Position,
                    $"the floors under '{policy.Name}' add up to {below}, but its '{key}' is {new Rate(unit, room)}: a shortfall of {new Rate(unit, below.PerSecond - room)}"
                );
            }

            return policy.Min?.PerSecond * copies(policy) ?? below.PerSecond;
        }
    }
}
