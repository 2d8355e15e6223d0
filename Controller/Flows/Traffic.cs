using IOFlow.Controller.Stages;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;

namespace IOFlow.Controller.Flows;

/// <summary>One flow as one stage sees it.</summary>
internal sealed record Traffic(Stage Stage, Site Site, FlowMeter Meter)
{
    public FlowSample Counters => Meter.Counters;

    /// <summary>Where the IO starts. Only a server stage sees that of other hosts.</summary>
    public string Host =>
        Counters.Host == HostDirectory.OwnHost || Site.Role != SiteRole.Server ? Site.Host : Counters.Host;

    /// <summary>The storage IO of the last minute.</summary>
    public static IEnumerable<Traffic> Of(Fleet fleet) =>
        WithPackets(fleet).Where(flow => flow.Site.Role != SiteRole.Network);

    public static IEnumerable<Traffic> WithPackets(Fleet fleet) =>
        from stage in fleet.Stages
        from site in stage.Flows
        from meter in site.Value.Flows
        let counters = meter.Counters
        where counters.Released + counters.Held + counters.Cancelled + counters.Scans + counters.FailedScans > 0
        select new Traffic(stage, site.Key, meter);

    /// <summary>By identity: a Hyper-V VM's host or else, as for a uid, each host where it has done IO.</summary>
    public static ILookup<string, string> HostsOfVms(Fleet fleet)
    {
        Dictionary<string, string> listed = fleet.Inventories.Homes.ToDictionary(
            vm => fleet.Inventories.Identities[vm.Key],
            vm => vm.Value
        );
        return Of(fleet)
            .Where(flow => flow.Host.Length > 0 && flow.Counters.Vm.Length > 0 && !listed.ContainsKey(flow.Counters.Vm))
            .Select(flow => (flow.Counters.Vm, flow.Host))
            .Concat(listed.Select(vm => (Vm: vm.Key, Host: vm.Value)))
            .Distinct()
            .ToLookup(each => each.Vm, each => each.Host);
    }

    /// <summary>Bytes a second. A flow's are split between the directions as its requests are.</summary>
    public static Dictionary<Hop, double> OnLinks(Fleet fleet, Plan plan) =>
        (
            from flow in plan.Network.Nodes.Any() ? Of(fleet) : []
            where !flow.Counters.GovernedUpstream
            let recent = flow.Meter.Recent
            let written = recent.Count(counters => counters.Writes) / Math.Max(1, recent.Requests)
            from hop in flow.Path(plan)
            from direction in new[] { (Hop: hop, Part: written), (Hop: hop.Reversed, Part: 1 - written) }
            group recent.PerSecond(counters => counters.Bytes) * direction.Part by direction.Hop
        ).ToDictionary(hop => hop.Key, hop => hop.Sum());

    /// <summary>In the direction of writes.</summary>
    public IEnumerable<Hop> Path(Plan plan) =>
        (Site.Role == SiteRole.Server ? [Site.Host] : plan.Storage.ServersOf(plan.Sites[Site].Share)).SelectMany(
            server => plan.Network.Between(Host, server)
        );
}
