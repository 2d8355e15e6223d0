namespace IOFlow.Policies.Performance;

/// <summary>Divides one quantity down a tree, by demand (Storage Resource Pools, section 3.1.2).</summary>
/// <param name="demandOf">A leaf's; infinite for "as much as there is", and zero if it is idle.</param>
public sealed class PoolDivision(Func<Pool, double> demandOf)
{
    private readonly Dictionary<Pool, double> _demands = [];

    public Func<Pool, double> FloorOf { get; init; } = node => node.Floor;

    public Func<Pool, double> LimitOf { get; init; } = _ => double.PositiveInfinity;

    /// <summary>How much of the quantity a unit of a node's floor takes, for pools whose children weigh as their floors.</summary>
    public Func<Pool, double> PerFloorUnit { get; init; } = _ => 1;

    /// <summary>Beside siblings that want more, a child is allowed up to this many times what it asks, within its fair part.</summary>
    public double Headroom { get; init; } = 1;

    /// <summary>What each node that has any demand is allowed.</summary>
    public Dictionary<Pool, double> Of(Pool root, double capacity)
    {
        Dictionary<Pool, double> allowed = [];
        Spread(root, Math.Min(capacity, LimitOf(root)), allowed);
        return allowed;
    }

    private double Demand(Pool node)
    {
        if (!_demands.TryGetValue(node, out double demand))
        {
            _demands[node] = demand = Math.Min(
                LimitOf(node),
                node.Queue is null ? node.Children.Sum(Demand) : demandOf(node)
            );
        }

        return demand;
    }

    private void Spread(Pool node, double capacity, Dictionary<Pool, double> allowed)
    {
        allowed[node] = capacity;
        Pool[] busy = [.. node.Children.Where(child => Demand(child) > 0)];

        // Under by-min, a child with no floor weighs as 1% of its siblings' floors for each 100 of its weight.
        double floors = node.ByMin ? node.Children.Sum(child => child.Floor) : 0;
        double WeightOf(Pool child) =>
            floors == 0
                ? child.Weight
                : (child.Floor > 0 ? child.Floor : floors * child.Weight / 10_000) * PerFloorUnit(child);
        Stake Wanting(Pool child, double most) => new(Math.Min(FloorOf(child), most), most, WeightOf(child));

        double[] parts;
        Stake[] stakes = [.. busy.Select(child => Wanting(child, Demand(child)))];
        if (double.IsInfinity(capacity))
        {
            parts = [.. busy.Select(LimitOf)];
        }
        else if (stakes.Sum(stake => stake.Limit) < capacity)
        {
            parts = Divvy.Of(
                capacity,
                [.. busy.Select(child => new Stake(Demand(child), LimitOf(child), WeightOf(child)))]
            );
        }
        else
        {
            double level = Divvy.Level(capacity, stakes);
            parts =
                level == 0
                    ? Divvy.Of(capacity, stakes)
                    :
                    [
                        .. busy.Select(child =>
                            Wanting(child, Math.Min(LimitOf(child), Headroom * Demand(child))).At(level)
                        ),
                    ];
        }

        foreach ((Pool child, double part) in busy.Zip(parts))
        {
            Spread(child, part, allowed);
        }
    }
}
