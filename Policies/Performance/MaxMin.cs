namespace IOFlow.Policies.Performance;

/// <summary>Max-min fair sharing (IOFlow, Algorithm 4.1).</summary>
internal static class MaxMin
{
    /// <summary>
    /// The level at which the sum of min(demand, level) x cost is the capacity; infinite if every demand fits.
    /// </summary>
    public static double Level(IEnumerable<(double Demand, double Cost)> claims, double capacity)
    {
        (double Demand, double Cost)[] costly = [.. claims.Where(claim => claim.Cost > 0)];
        return Level(
            Array.ConvertAll(costly, claim => claim.Demand),
            Array.ConvertAll(costly, claim => claim.Cost),
            capacity
        );
    }

    /// <summary>The same, for costs above 0. It sorts both spans.</summary>
    public static double Level(Span<double> demands, Span<double> costs, double capacity)
    {
        demands.Sort(costs);
        double costOfRest = 0;
        foreach (double cost in costs)
        {
            costOfRest += cost;
        }

        for (int next = 0; next < demands.Length; next++)
        {
            double level = capacity / Math.Max(costOfRest, costs[next]);
            if (demands[next] >= level)
            {
                return level;
            }

            capacity -= demands[next] * costs[next];
            costOfRest -= costs[next];
        }

        return double.PositiveInfinity;
    }
}
