using System.Runtime.InteropServices;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One flow's call on a budget.</summary>
/// <param name="Demand">Null for "as much as there is".</param>
public readonly record struct Claim(Site Site, Rates? Demand, Rates RequestSize);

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

    /// <param name="claims">Those from other sites than the budget's do not count.</param>
    /// <param name="lost">Sites out of contact, and the slice that each holds, if known. Nobody else gets it.</param>
    public static Dictionary<Site, Slice> Divide(
        Budget budget,
        IReadOnlyList<Claim> claims,
        IReadOnlyDictionary<Site, Slice?> lost
    )
    {
        double available = Available(budget, lost);
        Part[] parts = new Part[budget.Sites.Count];
        Dictionary<Site, int> places = new(parts.Length);
        for (int place = 0; place < parts.Length; place++)
        {
            Site site = budget.Sites[place];
            if (!lost.ContainsKey(site))
            {
                (places[site], parts[place].IsUsed) = (place, budget.Homes.Contains(site));
            }
        }

        List<Flow> flows = new(claims.Count);
        foreach ((Site site, Rates? demand, Rates requestSize) in claims)
        {
            if (places.TryGetValue(site, out int place))
            {
                parts[place].IsUsed = true;
                double wanted = demand is { } rates ? Largest(FractionsOf(budget, rates)) : double.PositiveInfinity;
                if (wanted > 1e-6)
                {
                    flows.Add(new Flow(place, wanted, ShapeOf(FractionsOf(budget, requestSize))));
                }
            }
        }

        Share(CollectionsMarshal.AsSpan(flows), available, parts);
        int used = parts.Count(part => part.IsUsed);
        (Rates total, double trickle) = (budget.Total, Trickle / parts.Length);
        Dictionary<Site, Slice> slices = new(parts.Length);
        for (int place = 0; place < parts.Length; place++)
        {
            (Site site, Rates part) = (budget.Sites[place], parts[place].Fractions);
            double idle = parts[place].IsUsed ? available / used : Budget.Unexpected / (parts.Length - used);
            Rates rates =
                flows.Count == 0
                    ? total * idle
                    : new(
                        total.Iops * Math.Max(part.Iops, trickle),
                        total.BytesPerSecond * Math.Max(part.BytesPerSecond, trickle),
                        total.DeviceNanoseconds * Math.Max(part.DeviceNanoseconds, trickle)
                    );
            slices[site] = new Slice(rates, budget.Resting * idle);
        }

        foreach ((Site site, Slice? held) in lost.Where(site => slices.ContainsKey(site.Key)))
        {
            Rates planned = budget.Resting * budget.PlannedAt(site);
            slices[site] = held ?? new Slice(planned, planned);
        }

        return slices;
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

    private static Rates FractionsOf(Budget budget, Rates rates)
    {
        static double Fraction(double part, double whole) => whole == 0 ? 0 : part / whole;
        Rates total = budget.Total;
        return new(
            Fraction(rates.Iops, total.Iops),
            Fraction(rates.BytesPerSecond, total.BytesPerSecond),
            Fraction(rates.DeviceNanoseconds, total.DeviceNanoseconds)
        );
    }

    private static void Share(ReadOnlySpan<Flow> flows, double available, Part[] parts)
    {
        double level = double.PositiveInfinity;
        (double[] demands, double[] costs) = (new double[flows.Length], new double[flows.Length]);
        foreach (Currency currency in Rates.Currencies)
        {
            int count = 0;
            foreach (ref readonly Flow flow in flows)
            {
                (demands[count], costs[count]) = (flow.Demand, flow.Shape[currency]);
                count += costs[count] > 0 ? 1 : 0;
            }

            level = Math.Min(level, MaxMin.Level(demands.AsSpan(0, count), costs.AsSpan(0, count), available));
        }

        (Rates granted, int busySites) = (default, 0);
        foreach (ref readonly Flow flow in flows)
        {
            ref Part part = ref parts[flow.Place];
            granted += flow.Shape * Math.Min(flow.Demand, level);
            busySites += part.IsBusy ? 0 : 1;
            (part.IsBusy, part.IsHeldBack) = (true, part.IsHeldBack || flow.Demand >= level);
        }

        Rates spare = Rates.From(currency => Math.Max(0, available - granted[currency]) / busySites);
        foreach (ref readonly Flow flow in flows)
        {
            ref Part part = ref parts[flow.Place];
            double growth = double.IsInfinity(level) || part.IsHeldBack ? 1 : Headroom;
            part.Fractions += flow.Shape * Math.Min(flow.Demand * growth, level);
        }

        foreach (ref Part part in parts.AsSpan())
        {
            part.Fractions += part.IsBusy ? spare : default;
        }
    }

    private static double Largest(Rates rates) =>
        Math.Max(Math.Max(rates.Iops, rates.BytesPerSecond), rates.DeviceNanoseconds);

    // Creates move no bytes, and so cost nothing of a budget in bytes.
    private static Rates ShapeOf(Rates cost) => Largest(cost) > 0 ? cost * (1 / Largest(cost)) : default;

    /// <param name="Shape">What the flow uses of each currency for one unit of the one that it uses most.</param>
    private readonly record struct Flow(int Place, double Demand, Rates Shape);

    /// <summary>One site's. It is used if it has a flow or a VM's disk, and busy if a flow there has demand.</summary>
    private record struct Part(bool IsUsed, bool IsBusy, bool IsHeldBack, Rates Fractions);
}
