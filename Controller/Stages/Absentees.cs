using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Controller.Stages;

/// <summary>
/// What the stages hold that this controller has never heard from. The last controller gave each budget out once, so
/// they hold what the others did not bring with them.
/// </summary>
internal sealed class Absentees(Plan plan, IEnumerable<Stage> stages)
{
    /// <summary>Slices that add up to more than this were made for another ceiling, and say nothing of the others'.</summary>
    private const double Implausible = 1.5;

    private readonly Dictionary<Site, Holdings?> _brought = stages
        .SelectMany(stage => stage.Flows.Keys, (stage, site) => (site, stage.Brought))
        .ToDictionary();
    private readonly Dictionary<ulong, Slice?> _left = [];
    private readonly Dictionary<Site, Dictionary<ulong, Slice>> _bySite = [];

    public Plan Plan => plan;

    /// <summary>Leaves out the budgets of which nothing is known.</summary>
    public IReadOnlyDictionary<ulong, Slice> SlicesAt(Site site) =>
        _bySite.GetValueOrDefault(site)
        ?? (
            _bySite[site] = (
                from id in plan.Sites[site].Buckets.Keys
                let left = _left.TryGetValue(id, out Slice? known)
                    ? known
                    : _left[id] = LeftOf(plan.Ceilings.GetValueOrDefault(id))
                where left is not null
                select (id, left.Value)
            ).ToDictionary()
        );

    private Slice? LeftOf(Budget? budget)
    {
        Site[] present = [.. budget?.Sites.Where(site => _brought[site] is not null) ?? []];
        if (budget is null || !present.Any(site => _brought[site]!.At(site.Device).ContainsKey(budget.Id)))
        {
            return null;
        }

        double Brought(Func<Slice, Rates> part, Rates whole) =>
            present.Sum(site =>
                Allocation.Usable(plan, site, budget, _brought[site]!.At(site.Device)) is { } slice
                    ? whole.NonZero().Select(rate => part(slice)[rate.Currency] / rate.PerSecond).DefaultIfEmpty().Max()
                    : budget.PlannedAt(site)
            );
        Rates Rest(double brought, Rates whole) =>
            whole * (Math.Max(0, 1 - brought) / (budget.Sites.Count - present.Length));
        double live = Brought(slice => slice.Rates, budget.Total);
        return live > Implausible
            ? null
            : new Slice(
                Rest(live, budget.Total),
                Rest(Brought(slice => slice.Resting, budget.Resting), budget.Resting)
            );
    }
}
