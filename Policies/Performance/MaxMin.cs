namespace IOFlow.Policies.Performance;

/// <summary>Max-min fair sharing (IOFlow, Algorithm 4.1).</summary>
internal static class MaxMin
{
    /// <summary>The level at which the sum of min(demand, level) x cost is the capacity; infinite if every demand fits.</summary>
    /// <param name="costs">Above 0.</param>
    /// <remarks>Each pass meets the demands below the level and shares the rest anew. A few passes are quicker than a sort.</remarks>
    public static double Level(ReadOnlySpan<double> demands, ReadOnlySpan<double> costs, double capacity)
    {
        double level = 0;
        while (true)
        {
            (double met, double costOfRest) = (0, 0);
            for (int claim = 0; claim < demands.Length; claim++)
            {
                if (demands[claim] < level)
                {
                    met += demands[claim] * costs[claim];
                }
                else
                {
                    costOfRest += costs[claim];
                }
            }

            if (costOfRest == 0)
            {
                return double.PositiveInfinity;
            }

            double next = (capacity - met) / costOfRest;
            if (!(next > level))
            {
                return level;
            }

            level = next;
        }
    }
}
