namespace IOFlow.Policies.Language;

/// <summary>The policies of a set as <c>parent</c> arranges them. One that is in a circle is under no root.</summary>
public sealed class PoolTree
{
    private readonly Dictionary<string, Policy> _byName = new(StringComparer.OrdinalIgnoreCase);
    private readonly ILookup<string, Policy> _byParent;

    public PoolTree(IReadOnlyList<Policy> policies)
    {
        _byName.EnsureCapacity(policies.Count);
        Policy[] named = [.. policies.Where(policy => _byName.TryAdd(policy.Name, policy))];
        _byParent = named
            .Where(policy => ParentOf(policy) is not null)
            .ToLookup(policy => policy.Parent!, StringComparer.OrdinalIgnoreCase);
        Roots = [.. named.Where(policy => ParentOf(policy) is null)];
    }

    public IReadOnlyList<Policy> Roots { get; }

    public Policy? ParentOf(Policy policy) => policy.Parent is null ? null : _byName.GetValueOrDefault(policy.Parent);

    public IEnumerable<Policy> ChildrenOf(Policy policy) => _byParent[policy.Name];

    public bool IsPool(Policy policy) => _byParent.Contains(policy.Name);

    /// <summary>The nearest first.</summary>
    public IEnumerable<Policy> AncestorsOf(Policy policy) => ParentOf(policy) is { } parent ? PathOf(parent) : [];

    /// <summary>The policy, and then its ancestors.</summary>
    public IEnumerable<Policy> PathOf(Policy policy)
    {
        for (Policy? each = policy; each is not null; each = ParentOf(each))
        {
            yield return each;
        }
    }

    /// <summary>The policy and all that are under it, each before its children.</summary>
    public IReadOnlyList<Policy> Subtree(Policy policy)
    {
        List<Policy> all = [policy];
        for (int next = 0; next < all.Count; next++)
        {
            all.AddRange(ChildrenOf(all[next]));
        }

        return all;
    }
}
