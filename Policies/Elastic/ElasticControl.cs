using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Elastic;

/// <summary>Moves the ceilings that have gears or burst credits. It remembers from round to round.</summary>
public sealed class ElasticControl
{
    /// <summary>The last credits are spread over this long, so that a late report does not overdraw them.</summary>
    private const double TaperSeconds = 0.2;

    private readonly Dictionary<ulong, Gearbox> _boxes = [];

    /// <summary>The credits that each budget lacks of a full balance. Those with a full one are left out.</summary>
    private readonly Dictionary<ulong, (Currency Unit, double Amount)> _spent = [];
    private Dictionary<FlowDemand, Rates> _given = [];
    private TimeSpan _now;

    /// <summary>The budgets that are above their base.</summary>
    public IEnumerable<(ulong Queue, int Gear)> Raised =>
        _boxes.Where(box => box.Value.Gear > 0).Select(box => (box.Key, box.Value.Gear));

    public int GearOf(ulong queue) => _boxes.GetValueOrDefault(queue)?.Gear ?? 0;

    /// <summary>For how long the budget could run at its burst's rate now.</summary>
    public double BurstSecondsOf(ulong queue, Policy policy) =>
        Math.Max(0, policy.Burst!.For.TotalSeconds - (_spent.GetValueOrDefault(queue).Amount / Surplus(policy)));

    /// <summary>Returns the totals that differ from the planned ones.</summary>
    /// <param name="flows">Those of the sites that are in contact.</param>
    public Dictionary<ulong, Rates> Steer(
        Plan plan,
        IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        TimeSpan now
    )
    {
        (double seconds, _now) = ((now - _now).TotalSeconds, now);
        Load[] loads = Loads(plan, flows);
        HashSet<ulong> geared = [.. loads.Where(load => load.Policy.Gears is not null).Select(load => load.Id)];
        HashSet<ulong> bursting = [.. loads.Where(load => load.Policy.Burst is not null).Select(load => load.Id)];
        _boxes.Keys.Except(geared).ToList().ForEach(id => _boxes.Remove(id));
        _spent.Keys.Except(bursting).ToList().ForEach(id => _spent.Remove(id));

        Dictionary<ulong, Rates> totals = [];
        foreach (Load load in loads.Where(load => load.Policy.Burst is not null))
        {
            if (FollowCredits(load, seconds) is { } rate)
            {
                totals[load.Id] = plan.Ceilings[load.Id].Total.With(rate);
            }
        }

        (Gearbox Box, Load Load)[] boxes =
        [
            .. loads.Where(load => load.Policy.Gears is not null).Select(load => (FollowGears(load), load)),
        ];
        if (boxes.Any(each => each.Box.Wanted > 0 || each.Box.WantsProbe))
        {
            new Promotions(plan, flows, boxes, now).Grant();
        }

        foreach ((ulong id, Gearbox box) in _boxes.Where(each => each.Value.Ceiling > 0))
        {
            totals[id] = plan.Ceilings[id].Total.With(box.Gears.RateOf(box.Ceiling));
        }

        return totals;
    }

    private static double Surplus(Policy policy) =>
        policy.Burst!.Rate.PerSecond - policy.Max[policy.Burst.Rate.Currency];

    // A budget with no flows has a load too, while it has a gear to lose or credits to earn.
    private Load[] Loads(Plan plan, IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows)
    {
        Policy? PolicyOf(ulong queue) =>
            plan.PoliciesByQueue.GetValueOrDefault(queue) is { } policy
            && (policy.Gears is not null || policy.Burst is not null)
                ? policy
                : null;
        ILookup<ulong, (Site Site, FlowDemand Demand)> payers = flows
            .Where(flow => PolicyOf(flow.Queue) is not null && flow.Demand.Buckets.Contains(flow.Queue))
            .ToLookup(flow => flow.Queue, flow => (flow.Site, flow.Demand));

        // A flow that comes under such a policy is a new one, with nothing given yet.
        Dictionary<FlowDemand, Rates> before = _given;
        _given = payers.SelectMany(queue => queue).ToDictionary(flow => flow.Demand, flow => flow.Demand.Given);
        return
        [
            .. from queue in payers.Select(queue => queue.Key).Union(Raised.Select(box => box.Queue)).Union(_spent.Keys)
            where PolicyOf(queue) is not null
            select new Load(
                queue,
                PolicyOf(queue)!,
                [.. payers[queue]],
                payers[queue]
                    .Aggregate(default(Rates), (sum, flow) =>
                        sum
                        + (
                            before.TryGetValue(flow.Demand, out Rates given)
                                ? flow.Demand.Given + (given * -1)
                                : flow.Demand.Latest
                        )
                    )
            ),
        ];
    }

    private Gearbox FollowGears(Load load)
    {
        if (_boxes.GetValueOrDefault(load.Id)?.Gears != load.Policy.Gears)
        {
            _boxes[load.Id] = new Gearbox(load.Policy.Gears!);
        }

        _boxes[load.Id].Follow(load, _now);
        return _boxes[load.Id];
    }

    /// <summary>Returns the rate that its credits allow, or null for the burst's.</summary>
    private Rate? FollowCredits(Load load, double seconds)
    {
        (Rate burst, TimeSpan length) = load.Policy.Burst!;
        double max = load.Policy.Max[burst.Currency];
        double full = Surplus(load.Policy) * length.TotalSeconds;
        double before =
            _spent.TryGetValue(load.Id, out (Currency Unit, double Amount) known) && known.Unit == burst.Currency
                ? known.Amount
                : 0;

        // Reports come in lumps, so the balance may be a little overdrawn between two rounds.
        double spent = Math.Min(before + load.Spent[burst.Currency] - (max * seconds), full + (max * TaperSeconds));
        _spent.Remove(load.Id);
        if (spent > 0)
        {
            _spent[load.Id] = (burst.Currency, spent);
        }

        double allowed = max + (Math.Max(0, full - spent) / TaperSeconds);
        return allowed < burst.PerSecond ? burst with { PerSecond = allowed } : null;
    }
}
