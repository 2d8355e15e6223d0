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
    private Dictionary<string, string> _runners = [];
    private HashSet<(string Vm, string Host)> _listed = [];
    private Plan? _plan;

    public (Site Site, ulong Queue, FlowDemand Demand)[] Demands(
        Plan plan,
        IReadOnlyCollection<Stage> stages,
        TimeSpan now
    )
    {
        if (plan != _plan)
        {
            Follow(plan, stages);
        }

        (Site Site, FlowMeter Meter)[] flows =
        [
            .. from stage in stages
            from site in stage.Flows
            from flow in site.Value.Flows
            where FollowsRules(site.Key, flow)
            select (site.Key, flow),
        ];
        HashSet<string> present =
        [
            .. stages.Where(stage => _runners.Count > 0 && !stage.IsLost(now)).Select(stage => stage.Registration.Host),
        ];
        HashSet<string> busyAtHome =
        [
            .. from flow in _runners.Count > 0 ? flows : []
            where
                _runners.GetValueOrDefault(flow.Meter.Counters.Vm) == flow.Site.Host
                && !flow.Meter.Demand.LatestRate.IsZero
            select flow.Meter.Counters.Vm,
        ];

        // Two hosts list a VM while it migrates, and it does IO on one at a time.
        bool CanBeThere(Site site, string vm) =>
            site.Role == SiteRole.Server
            || !_runners.TryGetValue(vm, out string? runner)
            || runner == site.Host
            || !present.Contains(runner)
            || (_listed.Contains((vm, site.Host)) && !busyAtHome.Contains(vm));
        return
        [
            .. flows
                .Where(flow => CanBeThere(flow.Site, flow.Meter.Counters.Vm))
                .Select(flow => (flow.Site, flow.Meter.Counters.Queue, flow.Meter.Demand)),
        ];
    }

    // A VM stays with the host that ran it first, for as long as that host says so.
    private void Follow(Plan plan, IEnumerable<Stage> stages)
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
        (_plan, _listed) = (plan, [.. vms.Select(vm => (vm.Vm, vm.Host))]);
        _ruled.Clear();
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
