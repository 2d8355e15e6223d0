using System.Runtime.InteropServices;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One flow's call on a budget.</summary>
/// <param name="Demand">Null for "as much as there is".</param>
public readonly record struct Claim(Site Site, Rates? Demand, Rates RequestSize);

/// <summary>
/// Divides a budget among sites, max-min fairly among their flows. With two currencies, flows are compared by the
/// one of which they use most. An instance only saves its working space from one budget to the next.
/// </summary>
public sealed class BudgetDivision
{
    /// <summary>Idle sites share this much on top of the budget: enough to start, after which their demand shows.</summary>
    internal const double Trickle = 0.02;

    /// <summary>A site whose flows all get what they ask may grow by this factor before the next round.</summary>
    private const double Headroom = 2;

    /// <summary>However much lost sites hold, the others get this.</summary>
    private const double LeastAvailable = 0.05;

    private readonly Dictionary<Site, int> _places = [];
    private readonly List<Part> _parts = [];
    private readonly List<Flow> _flows = [];
    private readonly List<double> _demands = [];
    private readonly List<double> _costs = [];
    private Site[] _sites = [];

    /// <summary>Returns the slices in the order of the budget's sites.</summary>
    /// <param name="claims">Those from other sites than the budget's do not count.</param>
    /// <param name="lost">Sites out of contact, and the slice that each holds, if known. Nobody else gets it.</param>
    public Slice[] Divide(Budget budget, ReadOnlySpan<Claim> claims, IReadOnlyDictionary<Site, Slice?> lost)
    {
        double available = Available(budget, lost);
        Span<Part> parts = PartsOf(budget, lost);
        _flows.Clear();
        foreach (ref readonly Claim claim in claims)
        {
            if (_places.TryGetValue(claim.Site, out int place) && !parts[place].IsLost)
            {
                parts[place].IsUsed = true;
                double wanted = claim.Demand is { } rates
                    ? Largest(FractionsOf(budget, rates))
                    : double.PositiveInfinity;
                if (wanted > 1e-6)
                {
                    _flows.Add(new Flow(place, wanted, ShapeOf(FractionsOf(budget, claim.RequestSize))));
                }
            }
        }

        Share(CollectionsMarshal.AsSpan(_flows), available, parts);
        int used = _parts.Count(part => part.IsUsed);
        (Rates total, Rates resting, double trickle) = (budget.Total, budget.Resting, Trickle / parts.Length);
        Slice[] slices = new Slice[parts.Length];
        for (int place = 0; place < parts.Length; place++)
        {
            if (parts[place].IsLost)
            {
                Rates planned = resting * budget.PlannedAt(_sites[place]);
                slices[place] = lost[_sites[place]] ?? new Slice(planned, planned);
                continue;
            }

            Rates part = parts[place].Fractions;
            double idle = parts[place].IsUsed ? available / used : Budget.Unexpected / (parts.Length - used);
            Rates rates =
                _flows.Count == 0
                    ? total * idle
                    : new(
                        total.Iops * Math.Max(part.Iops, trickle),
                        total.BytesPerSecond * Math.Max(part.BytesPerSecond, trickle),
                        total.DeviceNanoseconds * Math.Max(part.DeviceNanoseconds, trickle)
                    );
            slices[place] = new Slice(rates, resting * idle);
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

    private static double Largest(Rates rates) =>
        Math.Max(Math.Max(rates.Iops, rates.BytesPerSecond), rates.DeviceNanoseconds);

    // Creates move no bytes, and so cost nothing of a budget in bytes.
    private static Rates ShapeOf(Rates cost) => Largest(cost) > 0 ? cost * (1 / Largest(cost)) : default;

    private static Span<T> Room<T>(List<T> space, int length)
    {
        CollectionsMarshal.SetCount(space, length);
        return CollectionsMarshal.AsSpan(space);
    }

    // Most budgets of a round have the same sites as the one before.
    private Span<Part> PartsOf(Budget budget, IReadOnlyDictionary<Site, Slice?> lost)
    {
        if (!budget.Sites.SequenceEqual(_sites, ReferenceEqualityComparer.Instance))
        {
            _sites = [.. budget.Sites];
            _places.Clear();
            for (int place = 0; place < _sites.Length; place++)
            {
                _places[_sites[place]] = place;
            }
        }

        Span<Part> parts = Room(_parts, _sites.Length);
        parts.Clear();
        foreach (Site site in lost.Keys.Where(_places.ContainsKey))
        {
            parts[_places[site]].IsLost = true;
        }

        foreach (Site site in budget.Homes.Where(site => _places.ContainsKey(site) && !lost.ContainsKey(site)))
        {
            parts[_places[site]].IsUsed = true;
        }

        return parts;
    }

    private void Share(ReadOnlySpan<Flow> flows, double available, Span<Part> parts)
    {
        double level = double.PositiveInfinity;
        Span<double> demands = Room(_demands, flows.Length);
        Span<double> costs = Room(_costs, flows.Length);
        foreach (Currency currency in Rates.Currencies)
        {
            int count = 0;
            foreach (ref readonly Flow flow in flows)
            {
                (demands[count], costs[count]) = (flow.Demand, flow.Shape[currency]);
                count += costs[count] > 0 ? 1 : 0;
            }

            level = Math.Min(level, MaxMin.Level(demands[..count], costs[..count], available));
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

        foreach (ref Part part in parts)
        {
            part.Fractions += part.IsBusy ? spare : default;
        }
    }

    /// <param name="Shape">What the flow uses of each currency for one unit of the one that it uses most.</param>
    private readonly record struct Flow(int Place, double Demand, Rates Shape);

    /// <summary>One site's. It is used if it has a flow or a VM's disk, and busy if a flow there has demand.</summary>
    private record struct Part(bool IsLost, bool IsUsed, bool IsBusy, bool IsHeldBack, Rates Fractions);
}
