namespace IOFlow.Policies.Performance;

/// <summary>One child's call on what its parent divides. The limit may be infinite; the weight is positive.</summary>
public readonly record struct Stake(double Floor, double Limit, double Weight)
{
    public double At(double level) => Math.Max(Floor, Math.Min(Limit, Weight * level));
}

/// <summary>Divides by weight, within each child's floor and limit, in O(n log n) (Storage Resource Pools, Algorithm 2).</summary>
public static class Divvy
{
    /// <summary>Floors that do not fit shrink in proportion.</summary>
    public static double[] Of(double capacity, IReadOnlyList<Stake> stakes)
    {
        double floors = stakes.Sum(stake => stake.Floor);
        double level = Level(capacity, stakes);
        return [.. stakes.Select(stake => floors > capacity ? stake.Floor * capacity / floors : stake.At(level))];
    }

    /// <summary>What a unit of weight gets. Zero if the floors take all, and infinite if every limit fits.</summary>
    public static double Level(double capacity, IReadOnlyList<Stake> stakes)
    {
        // As the level rises, a child leaves its floor at one point and stops at its limit at another.
        IEnumerable<(double Level, double Weight, double Fixed)> points = stakes
            .Where(stake => stake.Limit > stake.Floor)
            .SelectMany(stake =>
                new[]
                {
                    (stake.Floor / stake.Weight, stake.Weight, -stake.Floor),
                    (stake.Limit / stake.Weight, -stake.Weight, stake.Limit),
                }
            )
            .OrderBy(point => point.Item1);
        (double taken, double rising, int between) = (stakes.Sum(stake => stake.Floor), 0, 0);
        if (taken >= capacity)
        {
            return 0;
        }

        foreach ((double level, double weight, double change) in points)
        {
            if (between > 0 && taken + (rising * level) >= capacity)
            {
                return (capacity - taken) / rising;
            }

            between += Math.Sign(weight);
            (taken, rising) = (taken + change, between > 0 ? rising + weight : 0);
        }

        return double.PositiveInfinity;
    }
}
