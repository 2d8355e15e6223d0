using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One flow's call on a budget.</summary>
/// <param name="Demand">Null for "as much as there is".</param>
public sealed record Claim(Site Site, Rates? Demand, Rates RequestSize);

/// <summary>
/// Divides a budget among sites, max-min fairly among their flows. With two currencies, flows are compared by the
/// one of which they use most.
/// </summary>
public static class BudgetDivision
{
    /// <summary>Idle sites share this much on top of the budget: enough to start, after which their demand shows.</summary>
    internal const double Trickle = 0.02;

    /// <summary>A site whose flows all get what they ask may grow by this factor before the next round.</summary>
    private const double Headroom = 2;

    /// <summary>However much lost sites hold, the others get this.</summary>
    private const double LeastAvailable = 0.05;

    /// <param name="lost">Sites out of contact, and the slice that each holds, if known. Nobody else gets it.</param>
    public static Dictionary<Site, Slice> Divide(
        Budget budget,
        IReadOnlyList<Claim> claims,
        IReadOnlyDictionary<Site, Slice?> lost
    )
    {
        Rates Fractions(Rates rates) => FractionsOf(budget, rates);
        double even = 1.0 / budget.Sites.Count;
        double available = Available(budget, lost);
        Dictionary<Site, Rates> parts = Share(
            [
                .. claims
                    .Where(claim => !lost.ContainsKey(claim.Site))
                    .Select(claim => new Flow(
                        claim.Site,
                        claim.Demand is { } demand ? Largest(Fractions(demand)) : double.PositiveInfinity,
                        ShapeOf(Fractions(claim.RequestSize))
                    ))
                    .Where(flow => flow.Demand > 1e-6),
            ],
            available
        );

        HashSet<Site> used =
        [
            .. claims.Select(claim => claim.Site).Concat(budget.Homes).Where(site => !lost.ContainsKey(site)),
        ];
        Slice SliceOf(Site site)
        {
            double idle = used.Contains(site)
                ? available / used.Count
                : Budget.Unexpected / (budget.Sites.Count - used.Count);
            Rates resting = budget.Resting * idle;
            Rates planned = budget.Resting * budget.PlannedAt(site);
            Rates part = parts.GetValueOrDefault(site);
            return lost.TryGetValue(site, out Slice? held) ? held ?? new Slice(planned, planned)
                : parts.Count == 0 ? new Slice(budget.Total * idle, resting)
                : new Slice(
                    Rates.From(currency => budget.Total[currency] * Math.Max(part[currency], Trickle * even)),
                    resting
                );
        }

        return budget.Sites.ToDictionary(site => site, SliceOf);
    }

    /// <summary>The part of a budget that the lost sites leave to the others.</summary>
    internal static double Available(Budget budget, IReadOnlyDictionary<Site, Slice?> lost) =>
        Math.Max(
            LeastAvailable,
            1
                - lost.Sum(site =>
                    site.Value is { } known
                        ? Math.Max(
                            Largest(FractionsOf(budget, known.Rates)),
                            Largest(FractionsOf(budget, known.Resting))
                        )
                        : budget.PlannedAt(site.Key)
                )
        );

    private static Rates FractionsOf(Budget budget, Rates rates) =>
        Rates.From(currency => budget.Total[currency] == 0 ? 0 : rates[currency] / budget.Total[currency]);

    private static Dictionary<Site, Rates> Share(Flow[] flows, double available)
    {
        double level = Rates.Currencies.Min(currency =>
            MaxMin.Level(flows.Select(flow => (flow.Demand, flow.Shape[currency])), available)
        );
        Rates Granted(IEnumerable<Flow> some, double growth) =>
            some.Aggregate(default(Rates), (sum, flow) => sum + (flow.Shape * Math.Min(flow.Demand * growth, level)));
        ILookup<Site, Flow> bySite = flows.ToLookup(flow => flow.Site);
        Rates granted = Granted(flows, 1);
        Rates spare = Rates.From(currency => Math.Max(0, available - granted[currency]) / bySite.Count);
        return bySite.ToDictionary(
            site => site.Key,
            site =>
                Granted(site, double.IsInfinity(level) || site.Any(flow => flow.Demand >= level) ? 1 : Headroom) + spare
        );
    }

    private static double Largest(Rates rates) =>
        Math.Max(Math.Max(rates.Iops, rates.BytesPerSecond), rates.DeviceNanoseconds);

    // Creates move no bytes, and so cost nothing of a budget in bytes.
    private static Rates ShapeOf(Rates cost) => Largest(cost) > 0 ? cost * (1 / Largest(cost)) : default;

    /// <param name="Shape">What the flow uses of each currency for one unit of the one that it uses most.</param>
    private sealed record Flow(Site Site, double Demand, Rates Shape);
}
