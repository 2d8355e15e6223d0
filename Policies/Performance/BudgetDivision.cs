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
    private const double Trickle = 0.02;

    /// <summary>A site whose flows all get what they ask may grow by this factor before the next round.</summary>
    private const double Headroom = 2;

    /// <summary>At rest, a site where the budget has not been used weighs this much against one where it has.</summary>
    private const double UnusedSiteWeight = 0.1;

    /// <param name="lost">Sites out of contact. They keep their resting slices, which nobody else gets.</param>
    public static Dictionary<Site, Slice> Divide(Budget budget, IReadOnlyList<Claim> claims, IReadOnlySet<Site> lost)
    {
        HashSet<Site> used = [.. claims.Select(claim => claim.Site)];
        double RestingWeight(Site site) => used.Contains(site) || lost.Contains(site) ? 1 : UnusedSiteWeight;
        double restingTotal = budget.Sites.Sum(RestingWeight);
        double available = 1 - (budget.Sites.Count(lost.Contains) / restingTotal);

        // From here on, amounts are fractions of the budget.
        Rates Fractions(Rates rates) =>
            Rates.From(currency => budget.Total[currency] == 0 ? 0 : rates[currency] / budget.Total[currency]);
        (Site Site, double Demand, Rates Shape)[] flows =
        [
            .. claims
                .Where(claim => !lost.Contains(claim.Site))
                .Select(claim =>
                    (
                        claim.Site,
                        Demand: claim.Demand is { } demand ? Largest(Fractions(demand)) : double.PositiveInfinity,
                        Shape: ShapeOf(Fractions(claim.RequestSize))
                    )
                )
                .Where(flow => flow.Demand > 1e-6),
        ];
        double level = Rates.Currencies.Min(currency =>
            MaxMin.Level(flows.Select(flow => (flow.Demand, flow.Shape[currency])), available)
        );

        ILookup<Site, (Site Site, double Demand, Rates Shape)> bySite = flows.ToLookup(flow => flow.Site);
        Rates Granted(Site site, double growth) =>
            bySite[site]
                .Aggregate(default(Rates), (sum, flow) => sum + (flow.Shape * Math.Min(flow.Demand * growth, level)));
        Rates granted = bySite.Aggregate(default(Rates), (sum, site) => sum + Granted(site.Key, 1));
        HashSet<Site> limited = [.. flows.Where(flow => flow.Demand >= level).Select(flow => flow.Site)];

        return budget.Sites.ToDictionary(
            site => site,
            site =>
            {
                double resting = RestingWeight(site) / restingTotal;
                Rates own = Granted(site, limited.Count == 0 || limited.Contains(site) ? 1 : Headroom);
                double spareShare = bySite.Contains(site) ? 1.0 / bySite.Count : 0;
                Rates rates = Rates.From(currency =>
                    budget.Total[currency]
                    * (
                        flows.Length == 0 || lost.Contains(site)
                            ? resting
                            : Math.Max(
                                own[currency] + (Math.Max(0, available - granted[currency]) * spareShare),
                                Trickle / budget.Sites.Count
                            )
                    )
                );
                return new Slice(rates, budget.Total * resting);
            }
        );
    }

    private static double Largest(Rates rates) => Math.Max(rates.Iops, rates.BytesPerSecond);

    // Creates move no bytes, and so cost nothing of a budget in bytes.
    private static Rates ShapeOf(Rates cost) => Largest(cost) > 0 ? cost * (1 / Largest(cost)) : default;
}
