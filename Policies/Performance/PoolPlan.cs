using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>
/// A top-level pool, and how it becomes what a stage has: flat queues, each with a floor, a weight and a share of the
/// pools' ceilings. The plan has these for when every leaf is busy, and each round moves them to the leaves that are.
/// </summary>
/// <param name="Unit">Of its floors.</param>
/// <param name="Weight">Against other top-level policies.</param>
public sealed record PoolPlan(Pool Root, Currency Unit, Rate Weight)
{
    /// <summary>A leaf that gets what it asks may double before the next round.</summary>
    private const double Headroom = 2;

    /// <summary>Each leaf's bucket for its share of the ceilings above it, by queue. Its total is the tightest of those.</summary>
    public Dictionary<ulong, Budget> Shares { get; } = [];

    /// <summary>The pools' own ceilings. They bind while no demand is known, and when the controller is away.</summary>
    public List<Budget> Ceilings { get; } = [];

    /// <param name="demandOf">In the floors' unit.</param>
    public Dictionary<ulong, double> Floors(Func<Pool, double> demandOf)
    {
        static IEnumerable<Pool> Owners(Pool node) => node.SetsFloor ? [node] : node.Children.SelectMany(Owners);
        PoolDivision division = new(demandOf);
        return ByQueue(Owners(Root).SelectMany(owner => division.Of(owner, owner.Floor)));
    }

    /// <summary>The busy leaves' shares of the ceilings. A currency that no pool above a leaf limits is infinite.</summary>
    /// <param name="demands">Infinite for a leaf that would take more.</param>
    /// <param name="shapes">What each node's average request costs.</param>
    /// <param name="available">The part of a pool's ceiling that lost sites do not hold.</param>
    public Dictionary<ulong, Rates> Allowances(
        IReadOnlyDictionary<Pool, Rates> demands,
        Func<Pool, Rates> shapes,
        Func<Pool, double> available
    )
    {
        double Convert(Pool node, double amount, Currency from, Currency to) =>
            from == to ? amount
            : shapes(node)[from] > 0 && shapes(node)[to] > 0 ? amount * shapes(node)[to] / shapes(node)[from]
            : double.PositiveInfinity;
        Dictionary<Pool, double> Divide(Currency currency, Func<Pool, double> most) =>
            new PoolDivision(leaf =>
                demands.TryGetValue(leaf, out Rates demand) && shapes(leaf)[currency] > 0
                    ? Math.Min(demand[currency], most(leaf))
                    : 0
            )
            {
                FloorOf = node =>
                    Convert(node, node.Floor, Unit, currency) is var floor && double.IsFinite(floor) ? floor : 0,
                LimitOf = node =>
                    node.Max[currency] > 0 ? node.Max[currency] * available(node) : double.PositiveInfinity,
                Headroom = Headroom,
            }.Of(Root, double.PositiveInfinity);

        // A leaf that one currency holds back must not sit on its part of the other.
        Dictionary<Pool, double> Beside(Currency currency, Currency other, Dictionary<Pool, double> allowed) =>
            Divide(currency, leaf =>
                Convert(leaf, allowed.GetValueOrDefault(leaf, double.PositiveInfinity), other, currency)
            );
        Dictionary<Pool, double> ios = Beside(
            Currency.NormalizedIos,
            Currency.Bytes,
            Divide(Currency.Bytes, _ => double.PositiveInfinity)
        );
        Dictionary<Pool, double> bytes = Beside(Currency.Bytes, Currency.NormalizedIos, ios);
        return demands.Keys.ToDictionary(
            leaf => leaf.Queue!.Value,
            leaf => new Rates(
                ios.GetValueOrDefault(leaf),
                bytes.GetValueOrDefault(leaf, double.PositiveInfinity),
                double.PositiveInfinity
            )
        );
    }

    /// <summary>Each busy leaf's part of the pool's weight at one device, from 0 to 1.</summary>
    /// <param name="spare">The device time that the pool gets there beyond its floors.</param>
    /// <param name="demandOf">Device time beyond the leaf's floor.</param>
    /// <param name="timePerUnit">The device time of a unit of a node's floor.</param>
    public Dictionary<ulong, double> WeightParts(
        double spare,
        Func<Pool, double> demandOf,
        Func<Pool, double> timePerUnit
    ) =>
        ByQueue(
            new PoolDivision(demandOf)
            {
                FloorOf = _ => 0,
                PerFloorUnit = timePerUnit,
                Headroom = double.PositiveInfinity,
            }
                .Of(Root, spare)
                .Select(part => KeyValuePair.Create(part.Key, part.Value / spare))
        );

    private static Dictionary<ulong, double> ByQueue(IEnumerable<KeyValuePair<Pool, double>> parts) =>
        parts.Where(part => part.Key.Queue is not null).ToDictionary(part => part.Key.Queue!.Value, part => part.Value);
}
