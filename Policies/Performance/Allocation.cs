using System.Collections.ObjectModel;
using System.Runtime.InteropServices;
using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;

namespace IOFlow.Policies.Performance;

/// <summary>The part of a round that follows demand: each site's slices of the budgets in use. The rest is as planned.</summary>
public sealed class Allocation
{
    /// <summary>While its leaves' shares enforce it, a pool's own bucket is this much wider, and only a backstop.</summary>
    private const double Backstop = 2;

    private readonly Plan _plan;
    private readonly IReadOnlyDictionary<Site, IReadOnlyDictionary<ulong, Slice>> _lost;
    private readonly Dictionary<ulong, Draw> _draws;
    private readonly Dictionary<Site, Dictionary<ulong, Slice>> _buckets;
    private readonly Dictionary<Site, Dictionary<ulong, QueueService>> _queues;
    private readonly Dictionary<Site, Window> _windows = [];
    private readonly BudgetDivision _division = new();

    /// <summary>Ceilings that have the same sites, and have been divided but not yet handed out.</summary>
    private readonly List<(Budget Budget, Slice[] Slices, double Factor)> _divided = [];

    /// <param name="lost">The sites out of contact, with the slices that they were last sent.</param>
    /// <param name="totals">The ceilings that gears or credits have moved.</param>
    /// <param name="learned">By site, where it differs from what the plan assumes.</param>
    public Allocation(
        Plan plan,
        IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        IReadOnlyDictionary<Site, IReadOnlyDictionary<ulong, Slice>> lost,
        DeviceWindows windows,
        CeilingLedger ledger,
        IReadOnlyDictionary<ulong, Rates> totals,
        Func<Site, CostTable?> learned
    )
    {
        (_plan, _lost, CostsAt) = (plan, lost, learned);
        _draws = Draw.Of(plan, flows, lost.ContainsKey);
        _buckets = plan.Sites.ToDictionary(
            site => site.Key,
            site => new Dictionary<ulong, Slice>(Math.Min(site.Value.Buckets.Count, _draws.Count))
        );
        _queues = plan.Sites.Keys.ToDictionary(site => site, _ => new Dictionary<ulong, QueueService>());
        foreach (ulong id in _draws.Keys.Union(totals.Keys))
        {
            Budget? budget = plan.Ceilings.GetValueOrDefault(id);
            if (budget is not null && totals.TryGetValue(id, out Rates total))
            {
                budget = budget with { Total = total };
            }

            if (budget is { Sites: [Site only] } && totals.ContainsKey(id))
            {
                _buckets[only][id] = new Slice(budget.Total, budget.Resting);
            }
            else if (budget is { Sites.Count: > 1 })
            {
                Draw draw = DrawOn(id);
                double factor = budget.IsMoving
                    ? 1
                    : ledger.FactorOf(
                        budget,
                        BudgetDivision.Available(budget, HeldOf(budget)),
                        draw.Given,
                        draw.Waited
                    );
                foreach (Budget layer in budget.IsMoving ? LayersOf(budget, draw) : [budget])
                {
                    DivideCeiling(layer, draw, factor);
                }
            }
        }

        HandOut();
        ILookup<ulong, (Site Site, FlowDemand Demand)> byQueue = (
            plan.Floors.Count + plan.PoolsByQueue.Count > 0 ? flows : []
        )
            .Where(flow => !lost.ContainsKey(flow.Site))
            .ToLookup(flow => flow.Queue, flow => (flow.Site, flow.Demand));
        foreach (
            Budget floor in byQueue
                .Select(queue => plan.Floors.GetValueOrDefault(queue.Key))
                .OfType<Budget>()
                .Where(floor => floor.Sites.Count > 1 && !floor.Total.IsZero)
        )
        {
            DivideFloor(floor, byQueue[floor.Id]);
        }

        HashSet<Site> ordered = [.. plan.Devices.SelectMany(device => device.Sites)];
        foreach (
            PoolPlan pool in byQueue
                .Select(queue => plan.PoolsByQueue.GetValueOrDefault(queue.Key))
                .OfType<PoolPlan>()
                .Distinct()
        )
        {
            PoolAllocation round = new(pool, byQueue);
            Dictionary<ulong, double> available = pool.Ceilings.ToDictionary(
                ceiling => ceiling.Id,
                ceiling => BudgetDivision.Available(ceiling, HeldOf(ceiling))
            );
            ShareCeilings(pool, round.Shares(node => available[node.Bucket]));
            LendFloors(pool, round.Floors(ordered.Contains), byQueue);
            ShiftWeights(
                round,
                pool.Root.Leaves.SelectMany(leaf => byQueue[leaf.Queue!.Value]).Select(flow => flow.Site).ToHashSet()
            );
        }

        ILookup<Site, (Site Site, ulong Queue, FlowDemand Demand)> bySite = (
            plan.Devices.Any(device => device.IsSteered) ? flows : []
        ).ToLookup(flow => flow.Site);
        foreach (SharedDevice device in plan.Devices.Where(device => device.IsSteered))
        {
            Steer(
                CostsAt(device.Sites[0]) is { } costs
                    ? device with
                    {
                        Model = device.Model with { Learned = costs },
                    }
                    : device,
                device.Sites.Where(site => !lost.ContainsKey(site)).SelectMany(site => bySite[site]),
                windows
            );
        }
    }

    public LatencyOrders Latency { get; } = new();

    /// <summary>Null for the planned ones.</summary>
    public Func<Site, CostTable?> CostsAt { get; }

    public Dictionary<ulong, Slice> BucketsAt(Site site) => _buckets[site];

    public Dictionary<ulong, QueueService> QueuesAt(Site site) => _queues[site];

    /// <summary>Null for the planned one.</summary>
    public Window? WindowAt(Site site) => _windows.TryGetValue(site, out Window window) ? window : null;

    /// <summary>What a site with these slices can use of a ceiling: of a pool's backstop, only what its leaves' shares allow.</summary>
    public static Slice? Usable(Plan plan, Site site, Budget ceiling, IReadOnlyDictionary<ulong, Slice> held)
    {
        if (!held.TryGetValue(ceiling.Id, out Slice slice))
        {
            return null;
        }

        if (!ceiling.Total.NonZero().Any(total => slice.Rates[total.Currency] >= 0.99 * Backstop * total.PerSecond))
        {
            return slice;
        }

        Rates shares = (
            from queue in plan.Sites[site].Queues
            where queue.Value.Buckets.Contains(ceiling.Id)
            let share = plan.PoolsByQueue.GetValueOrDefault(queue.Key)?.Shares.GetValueOrDefault(queue.Key)
            select share is null ? slice.Rates : held.GetValueOrDefault(share.Id).Rates
        ).Aggregate(default(Rates), (sum, each) => sum + each);
        return slice with { Rates = shares };
    }

    /// <summary>Changes a queue for this round, if the site has it.</summary>
    internal void Amend(Site site, ulong queue, Func<QueueService, QueueService> change)
    {
        if (ServiceAt(site, queue) is { } service)
        {
            _queues[site][queue] = change(service);
        }
    }

    // Each layer has the whole ceiling; but the clients only half while a backlog at a server is to drain.
    private static IEnumerable<Budget> LayersOf(Budget moving, Draw draw)
    {
        bool draining = draw.Claims.Any(claim => claim.Site.Role == SiteRole.Server && claim.Demand is null);
        return moving
            .Sites.GroupBy(site => site.Role == SiteRole.Client)
            .Select(layer =>
                moving with
                {
                    Sites = [.. layer],
                    Homes = moving.Homes.Intersect(layer).ToHashSet(),
                    Total = moving.Total * (layer.Key && draining ? 0.5 : 1),
                }
            );
    }

    private Draw DrawOn(ulong bucket) => _draws.GetValueOrDefault(bucket) ?? new();

    private void DivideCeiling(Budget budget, Draw draw, double factor)
    {
        if (
            _divided is [var first, ..]
            && !budget.Sites.SequenceEqual(first.Budget.Sites, ReferenceEqualityComparer.Instance)
        )
        {
            HandOut();
        }

        _divided.Add(
            (budget, _division.Divide(budget, CollectionsMarshal.AsSpan(draw.Claims), HeldOf(budget)), factor)
        );
    }

    // Site by site: ceiling by ceiling, a large fleet's tables would each leave the processor's cache between two visits.
    private void HandOut()
    {
        IReadOnlyList<Site> sites = _divided is [var first, ..] ? first.Budget.Sites : [];
        for (int place = 0; place < sites.Count; place++)
        {
            (Dictionary<ulong, Slice> buckets, bool isLost) = (_buckets[sites[place]], _lost.ContainsKey(sites[place]));
            foreach ((Budget budget, Slice[] slices, double factor) in _divided)
            {
                buckets[budget.Id] = isLost ? slices[place] : new(slices[place].Rates * factor, slices[place].Resting);
            }
        }

        _divided.Clear();
    }

    /// <summary>For a budget of which lost sites hold nothing.</summary>
    private IEnumerable<(Site Site, Slice Slice)> Divide(Budget budget, Claim[] claims) =>
        budget.Sites.Zip(_division.Divide(budget, claims, ReadOnlyDictionary<Site, Slice?>.Empty));

    private Dictionary<Site, Slice?> HeldOf(Budget ceiling) =>
        (_lost.Count > 0 ? ceiling.Sites : [])
            .Where(_lost.ContainsKey)
            .ToDictionary(site => site, site => Usable(_plan, site, ceiling, _lost[site]));

    private QueueService? ServiceAt(Site site, ulong queue) =>
        _queues[site].GetValueOrDefault(queue) ?? _plan.Sites[site].Queues.GetValueOrDefault(queue);

    // A floor is admitted whole on each device, so nothing need be set aside for a lost one.
    private void DivideFloor(Budget floor, IEnumerable<(Site Site, FlowDemand Demand)> flows)
    {
        Claim[] claims =
        [
            .. flows.Select(flow => new Claim(flow.Site, flow.Demand.OfDevice(), flow.Demand.RequestSize)),
        ];
        Currency currency = floor.Total.NonZero().First().Currency;
        foreach (
            (Site site, Slice slice) in floor
                .Sites.GroupBy(site => _plan.ScopeOf(currency, site))
                .SelectMany(sites => Divide(floor with { Sites = [.. sites] }, claims))
        )
        {
            QueueService planned = _plan.Sites[site].Queues[floor.Id];
            _queues[site][floor.Id] = planned with
            {
                Floor = planned.Floor with { PerSecond = slice.Rates[planned.Floor.Currency] },
            };
        }
    }

    private void ShareCeilings(PoolPlan pool, Dictionary<ulong, Rates> totals)
    {
        if (totals.Count == 0 || pool.Ceilings.Any(ceiling => ceiling.IsMoving))
        {
            return;
        }

        foreach ((ulong queue, Budget share) in pool.Shares)
        {
            // At rest a share holds nothing back, since the pools' own buckets do.
            Rates trickle = share.Total * (BudgetDivision.Trickle / pool.Shares.Count / Math.Max(1, share.Sites.Count));
            Dictionary<Site, Slice>? slices = totals.TryGetValue(queue, out Rates total)
                ? DivideShare(share with { Total = total })
                : null;
            foreach (Site site in share.Sites.Where(site => !_lost.ContainsKey(site)))
            {
                _buckets[site][share.Id] = new Slice(slices?[site].Rates ?? trickle, share.Total);
            }
        }

        foreach (Budget ceiling in pool.Ceilings)
        {
            foreach (Site site in ceiling.Sites.Where(site => !_lost.ContainsKey(site)))
            {
                Slice slice = _buckets[site].GetValueOrDefault(ceiling.Id, _plan.Sites[site].Buckets[ceiling.Id]);
                _buckets[site][ceiling.Id] = slice with { Rates = ceiling.Total * Backstop };
            }
        }
    }

    // What lost sites hold is already out of the share's total.
    private Dictionary<Site, Slice> DivideShare(Budget share) =>
        Divide(share, [.. DrawOn(share.Id).Claims.Where(claim => !_lost.ContainsKey(claim.Site))]).ToDictionary();

    // A floor that is not used costs nothing, so no leaf gets less than is planned, and none has to wait for a round.
    private void LendFloors(
        PoolPlan pool,
        Dictionary<ulong, double> floors,
        ILookup<ulong, (Site Site, FlowDemand)> flows
    )
    {
        foreach ((ulong queue, double floor) in floors)
        {
            if (
                _plan.Floors.GetValueOrDefault(queue) is { Sites.Count: > 0 } planned
                && floor > planned.Total[pool.Unit]
            )
            {
                DivideFloor(planned with { Total = Rates.Of(new Rate(pool.Unit, floor)) }, flows[queue]);

                // A client that does not order the device can still squeeze, down to the floor that it has.
                foreach (Site site in flows[queue].Select(flow => flow.Site).Except(planned.Sites))
                {
                    Amend(site, queue, service => service with { Floor = new Rate(pool.Unit, floor) });
                }
            }
        }
    }

    private void ShiftWeights(PoolAllocation round, HashSet<Site> used)
    {
        foreach (SharedDevice device in _plan.Devices.Where(device => device.Sites.Any(used.Contains)))
        {
            Dictionary<ulong, Rate> weights = round.Weights(device, queue =>
                device.Sites.Sum(site => ServiceAt(site, queue)?.Floor.PerSecond ?? 0)
            );
            foreach (
                (Site site, (ulong queue, Rate weight)) in device.Sites.SelectMany(_ => weights, ValueTuple.Create)
            )
            {
                if (ServiceAt(site, queue) is { } service)
                {
                    _queues[site][queue] = service with { Weight = weight };
                }
            }
        }
    }

    private void Steer(
        SharedDevice device,
        IEnumerable<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        DeviceWindows windows
    )
    {
        QueueLoad[] loads =
        [
            .. (
                from flow in flows
                group flow.Demand by (flow.Site, flow.Queue) into queue
                let service = ServiceAt(queue.Key.Site, queue.Key.Queue)
                where service is not null
                select QueueLoad.Of(
                    queue.Key.Site,
                    queue.Key.Queue,
                    service,
                    _plan.Sites[queue.Key.Site].Settings.Model,
                    queue
                )
            ).OfType<QueueLoad>(),
        ];
        Dictionary<QueueLoad, double> entitled = DeviceEntitlement.Of(loads, windows.CapacityOf(device, loads));
        windows.Of(device, entitled).ToList().ForEach(window => _windows[window.Key] = window.Value);

        // A queue that is busy on several hosts must not weigh in full on each.
        foreach (QueueLoad[] queue in loads.GroupBy(load => load.Queue).Select(queue => queue.ToArray()))
        {
            double Spare(QueueLoad load) => Math.Max(load.Flows, entitled[load] - load.Floor);
            double spare = queue.Sum(Spare);
            foreach (QueueLoad load in queue.Where(load => queue.Length > 1 && entitled[load] < 0.999 * load.Demand))
            {
                QueueService service = ServiceAt(load.Site, load.Queue)!;
                _queues[load.Site][load.Queue] = service with
                {
                    Weight = service.Weight with
                    {
                        PerSecond = service.Weight.PerSecond * Math.Max(1e-3, Spare(load) / spare),
                    },
                };
            }
        }
    }
}
