using IOFlow.Controller.Flows;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>
/// Picks the flows whose demand counts, so that a host cannot draw other tenants' budgets to itself by making flows up.
/// A flow must be one that the site's rules can make, of a VM that can be on that host.
/// </summary>
internal sealed class Credibility
{
    private readonly Dictionary<Site, HashSet<(string Vm, ulong Target)>> _ruled = [];
    private readonly List<(Site Site, ulong Queue, FlowDemand Demand)> _demands = [];
    private Dictionary<string, string> _runners = [];
    private HashSet<(string Vm, string Host)> _listed = [];
    private Inventories? _inventories;
    private Plan? _plan;
    private int _plans;

    /// <summary>Site by site. The next call uses the list again.</summary>
    public List<(Site Site, ulong Queue, FlowDemand Demand)> Demands(
        Plan plan,
        Inventories inventories,
        IReadOnlyCollection<Stage> stages,
        TimeSpan now
    )
    {
        if (inventories != _inventories)
        {
            _inventories = inventories;
            FollowVms(stages);
        }

        if (plan != _plan)
        {
            (_plan, _plans) = (plan, _plans + 1);
            _ruled.Clear();
        }

        HashSet<string> present =
        [
            .. stages.Where(stage => _runners.Count > 0 && !stage.IsLost(now)).Select(stage => stage.Registration.Host),
        ];
        HashSet<string> busyAtHome =
        [
            .. from stage in _runners.Count > 0 ? stages : []
            from site in stage.Flows
            from flow in site.Value.Flows
            where
                _runners.GetValueOrDefault(flow.Counters.Vm) == site.Key.Host
                && !flow.Demand.LatestRate.IsZero
                && QueueOf(site.Key, flow) is not null
            select flow.Counters.Vm,
        ];

        // Two hosts list a VM while it migrates, and it does IO on one at a time.
        bool CanBeThere(Site site, string vm) =>
            site.Role == SiteRole.Server
            || !_runners.TryGetValue(vm, out string? runner)
            || runner == site.Host
            || !present.Contains(runner)
            || (_listed.Contains((vm, site.Host)) && !busyAtHome.Contains(vm));
        _demands.Clear();
        foreach ((Site site, FlowTable table) in stages.SelectMany(stage => stage.Flows))
        {
            foreach (FlowMeter flow in table.Flows)
            {
                if (QueueOf(site, flow) is { } queue && (_runners.Count == 0 || CanBeThere(site, flow.Counters.Vm)))
                {
                    _demands.Add((site, queue, flow.Demand));
                }
            }
        }

        return _demands;
    }

    // A VM stays with the host that ran it first, for as long as that host says so.
    private void FollowVms(IEnumerable<Stage> stages)
    {
        (string Vm, string Host, bool Running)[] vms =
        [
            .. from stage in stages.DistinctBy(stage => stage.Registration.Host)
            from vm in stage.Registration.Inventory?.Vms ?? Enumerable.Empty<HostedVm>()
            where Guid.TryParse(vm.Id, out _)
            select (Identity.OfVm(Guid.Parse(vm.Id)), stage.Registration.Host, vm.Running),
        ];
        _runners = vms.Where(vm => vm.Running)
            .OrderByDescending(vm => _runners.GetValueOrDefault(vm.Vm) == vm.Host)
            .DistinctBy(vm => vm.Vm)
            .ToDictionary(vm => vm.Vm, vm => vm.Host);
        _listed = [.. vms.Select(vm => (vm.Vm, vm.Host))];
    }

    /// <summary>Null if the site's rules cannot make the flow.</summary>
    private ulong? QueueOf(Site site, FlowMeter flow)
    {
        if (flow.Verdict.Plan != _plans)
        {
            flow.Verdict = (_plans, FollowsRules(site, flow) ? flow.Counters.Queue : null);
        }

        return flow.Verdict.Queue;
    }

    private bool FollowsRules(Site site, FlowMeter flow)
    {
        SitePlan planned = _plan!.Sites[site];
        HashSet<(string, ulong)> ruled = _ruled.GetValueOrDefault(site)
            ?? (_ruled[site] = [.. planned.Rules.Values.Select(rule => (rule.Vm, rule.Target))]);
        bool LeadsTo(ulong target) => ruled.Contains((flow.Counters.Vm, target)) || ruled.Contains(("", target));
        return LeadsTo(flow.Counters.Queue)
            && planned.Queues.TryGetValue(flow.Counters.Queue, out QueueService? queue)
            && flow.Demand.Buckets.All(bucket =>
                queue.Buckets.Contains(bucket) || LeadsTo(bucket) || !planned.Buckets.ContainsKey(bucket)
            );
    }
}
