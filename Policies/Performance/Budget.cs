using System.Collections.Frozen;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>A ceiling or a floor, and the sites among which it is divided.</summary>
/// <param name="Id">The bucket's id for a ceiling; the queue's for a floor.</param>
public sealed record Budget(ulong Id, string Name, Rates Total, IReadOnlyList<Site> Sites)
{
    /// <summary>With no demand to go by, the sites where the budget is not expected share this much on top of it.</summary>
    public const double Unexpected = 0.04;

    /// <summary>The sites that hold the disks of its VMs. Empty if its IO may start anywhere.</summary>
    public IReadOnlySet<Site> Homes { get; init; } = FrozenSet<Site>.Empty;

    /// <summary>What gears and bursts fall back to when the controller is away; null for the total.</summary>
    public Rates? Base { get; init; }

    public Rates Resting => Base ?? Total;

    /// <summary>Whether it is charged at the client stages and again at the server stages.</summary>
    public bool IsMoving { get; init; }

    /// <summary>The lowest in each currency; zero where none limits it.</summary>
    public static Rates Tightest(IEnumerable<Budget> ceilings) =>
        Rates.From(currency =>
            ceilings.Select(ceiling => ceiling.Total[currency]).Where(rate => rate > 0).DefaultIfEmpty().Min()
        );

    /// <summary>A site's fraction before any demand is known.</summary>
    public double PlannedAt(Site site) =>
        Homes.Count == 0 ? 1.0 / Sites.Count
        : Homes.Contains(site) ? 1.0 / Homes.Count
        : Unexpected / (Sites.Count - Homes.Count);
}
