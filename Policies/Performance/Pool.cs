using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>A pool, or one of the queues at its leaves. A pool's own traffic is a leaf with the defaults.</summary>
public sealed class Pool
{
    /// <summary>Its own, or else the sum of its children's; in the one unit of its tree.</summary>
    public double Floor { get; init; }

    /// <summary>Whether the floor is its own. A pool's own floor is lent to whichever children need it.</summary>
    public bool SetsFloor { get; init; }

    /// <summary>A leaf's own ceiling is an ordinary budget, and is not here.</summary>
    public Rates Max { get; init; }

    /// <summary>The id of its ceiling, if it has one.</summary>
    public ulong Bucket { get; init; }

    public double Weight { get; init; } = Policy.DefaultWeight;

    /// <summary>Whether its children weigh as their floors.</summary>
    public bool ByMin { get; init; }

    public IReadOnlyList<Pool> Children { get; init; } = [];

    /// <summary>Null for a pool.</summary>
    public ulong? Queue { get; init; }

    public IEnumerable<Pool> Subtree => Children.SelectMany(child => child.Subtree).Prepend(this);

    public IEnumerable<Pool> Leaves => Subtree.Where(node => node.Queue is not null);
}
