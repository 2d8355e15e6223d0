using System.Collections.ObjectModel;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>The part of a round that follows demand: each site's slices of the budgets in use. The rest is as planned.</summary>
public sealed class Allocation
{
    private readonly Dictionary<Site, Dictionary<ulong, Slice>> _buckets;
    private readonly Dictionary<Site, Dictionary<ulong, QueueService>> _queues;

    /// <param name="lost">The sites out of contact, with the slices that they were last sent.</param>
    public Allocation(
        Plan plan,
        IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        IReadOnlyDictionary<Site, IReadOnlyDictionary<ulong, Slice>> lost
    )
    {
        _buckets = plan.Sites.Keys.ToDictionary(site => site, _ => new Dictionary<ulong, Slice>());
        _queues = plan.Sites.Keys.ToDictionary(site => site, _ => new Dictionary<ulong, QueueService>());

        IEnumerable<(ulong, Claim)> onCeilings = flows.SelectMany(flow =>
            flow.Demand.Buckets.Select(bucket =>
                (bucket, new Claim(flow.Site, flow.Demand.OfBucket(bucket), flow.Demand.RequestSize))
            )
        );
        foreach ((Budget budget, Site site, Slice slice) in Divide(plan.Ceilings, onCeilings, lost))
        {
            _buckets[site][budget.Id] = slice;
        }

        // A floor is admitted whole on each device, so nothing need be set aside for a lost one.
        IEnumerable<(ulong, Claim)> onFloors = flows
            .Where(flow => !lost.ContainsKey(flow.Site))
            .Select(flow => (flow.Queue, new Claim(flow.Site, flow.Demand.OfDevice(), flow.Demand.RequestSize)));
        foreach (
            (Budget budget, Site site, Slice slice) in Divide(
                plan.Floors,
                onFloors,
                ReadOnlyDictionary<Site, IReadOnlyDictionary<ulong, Slice>>.Empty
            )
        )
        {
            QueueService planned = plan.Sites[site].Queues[budget.Id];
            Currency currency = planned.Floor.Currency;
            _queues[site][budget.Id] = planned with { Floor = new Rate(currency, slice.Rates[currency]) };
        }
    }

    public IReadOnlyDictionary<ulong, Slice> BucketsAt(Site site) => _buckets[site];

    public IReadOnlyDictionary<ulong, QueueService> QueuesAt(Site site) => _queues[site];

    private static IEnumerable<(Budget, Site, Slice)> Divide(
        Dictionary<ulong, Budget> budgets,
        IEnumerable<(ulong Budget, Claim Claim)> claims,
        IReadOnlyDictionary<Site, IReadOnlyDictionary<ulong, Slice>> lost
    ) =>
        from claim in claims
        where budgets.GetValueOrDefault(claim.Budget) is { Sites.Count: > 1 }
        group claim.Claim by claim.Budget into onBudget
        let budget = budgets[onBudget.Key]
        let sites = budget.Sites.ToHashSet()
        let held = lost.Where(site => sites.Contains(site.Key))
            .ToDictionary(
                site => site.Key,
                site => site.Value.TryGetValue(budget.Id, out Slice slice) ? slice : (Slice?)null
            )
        from slice in BudgetDivision.Divide(budget, [.. onBudget.Where(claim => sites.Contains(claim.Site))], held)
        select (budget, slice.Key, slice.Value);
}
