namespace IOFlow.Policies.Performance;

/// <summary>Max-min fair sharing (IOFlow, Algorithm 4.1).</summary>
internal static class MaxMin
{
    /// <summary>
    /// The level at which the sum of min(demand, level) x cost is the capacity; infinite if every demand fits.
    /// </summary>
    public static double Level(IEnumerable<(double Demand, double Cost)> claims, double capacity)
    {
        (double Demand, double Cost)[] rising =
        [
            .. claims.Where(claim => claim.Cost > 0).OrderBy(claim => claim.Demand),
        ];
        double costOfRest = rising.Sum(claim => claim.Cost);
        foreach ((double demand, double cost) in rising)
        {
            double level = capacity / Math.Max(costOfRest, cost);
            if (demand >= level)
            {
                return level;
            }

            capacity -= demand * cost;
            costOfRest -= cost;
        }

        return double.PositiveInfinity;
    }
}
