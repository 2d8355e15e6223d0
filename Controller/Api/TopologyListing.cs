using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Admission;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Api;

/// <summary>The stage-level graph (IOFlow, Figure 5), as <c>ioflow topology</c> shows it.</summary>
internal static class TopologyListing
{
    public static GetTopologyReply Of(Fleet fleet, Plan plan, TimeSpan now)
    {
        ILookup<string, string> hostsOfVms = Traffic.HostsOfVms(fleet);
        PathAdmission admission = new(plan, hostsOfVms);
        Dictionary<Hop, double> used = Traffic.OnLinks(fleet, plan);
        string Machine(string name) => plan.Network.NodeOf(name) ?? name;
        LinkLoad LoadOf(Hop hop) =>
            new() { Reserved = admission.Reserved(hop), BytesPerSecond = Math.Round(used.GetValueOrDefault(hop)) };
        return new GetTopologyReply
        {
            Vms =
            {
                from vm in Placed(fleet, plan, hostsOfVms)
                group vm.Share by (vm.Identity, Host: Machine(vm.Host)) into shares
                let name = plan.Vms.NameOf(shares.Key.Identity)
                orderby name, shares.Key.Host
                select new TopologyVm
                {
                    Name = name,
                    Host = shares.Key.Host,
                    Shares = { shares.OfType<string>().Distinct().Order() },
                },
            },
            Stages =
            {
                from stage in fleet.Stages
                orderby stage.Registration.Host, stage.Registration.Stage
                select new TopologyStage
                {
                    Host = Machine(stage.Registration.Host),
                    Stage = stage.Registration.Stage,
                    Role = stage.RoleName,
                    Status = StatusListing.Of(stage, fleet, plan, now).Status,
                    Shares =
                    {
                        stage
                            .Flows.Keys.Where(site => site.Role != SiteRole.Network)
                            .Select(site => plan.Sites[site].Share.Name),
                    },
                    Attachments =
                    {
                        stage
                            .Flows.Keys.Where(site => site.Role == SiteRole.Network)
                            .Select(site => $"{site.Share} {site.Location}"),
                    },
                },
            },
            Links =
            {
                fleet.Topology.Links.Select(link => new TopologyLink
                {
                    From = Machine(link.From),
                    To = Machine(link.To),
                    CapacityBytesPerSecond = link.BytesPerSecond,
                    Forward = LoadOf(new Hop(link, true)),
                    Backward = LoadOf(new Hop(link, false)),
                }),
            },
            Devices =
            {
                plan.Storage.Devices.Select(device => new TopologyDevice
                {
                    Name = device.Name,
                    CapacityIops = device.Shares[0].Capacity.Iops,
                    CapacityBytesPerSecond = device.Shares[0].Capacity.BytesPerSecond,
                    Reserved = admission.Reserved(device),
                    Shares =
                    {
                        from share in device.Shares
                        let order = plan.Placement.OrderOf(share)
                        select new TopologyShare
                        {
                            Name = share.Name,
                            Servers = { plan.Storage.ServersOf(share).Select(Machine) },
                            OrderedAt = order.Where == Enforce.Auto ? "" : order.Where.ToString().ToLowerInvariant(),
                            Reason = order.Reason,
                        },
                    },
                }),
            },
        };
    }

    /// <summary>What is likely a mistake in the topology, given the stages that are there now.</summary>
    public static IEnumerable<Problem> Doubts(Topology topology, Plan plan)
    {
        IEnumerable<Problem> devices =
            from device in topology.Devices
            from pattern in device.Shares
            where !plan.Shares.Any(share => NamePattern.MatchesShare(pattern, share.Name, share.Path))
            select new Problem(device.Position, $"'{pattern}' matches no share now", IsWarning: true);
        IEnumerable<string> paths =
            from site in topology.Links.Count > 0 ? plan.Sites : []
            where site.Key.Role == SiteRole.Client
            let share = site.Value.Share
            from server in plan.Storage.ServersOf(share).DefaultIfEmpty()
            where server is null || (server != site.Key.Host && plan.Network.Between(site.Key.Host, server).Count == 0)
            select server is null
                ? $"the server of share '{share.Name}' is not known, so no link is admitted for it; give its device a 'server'"
                : $"no links lead from '{site.Key.Host}' to '{server}', so that path is not admitted";
        return devices.Concat(paths.Distinct().Select(text => new Problem(default, text, IsWarning: true)));
    }

    // A VM that does no IO is still on its host, and its disks on their shares.
    private static IEnumerable<(string Identity, string Host, string? Share)> Placed(
        Fleet fleet,
        Plan plan,
        ILookup<string, string> hostsOfVms
    )
    {
        ILookup<string, string> shares = plan.Sites.ToLookup(
            site => $"{site.Key.Host}\n{site.Key.Location}",
            site => site.Value.Share.Name,
            StringComparer.OrdinalIgnoreCase
        );
        return
        [
            .. from vm in hostsOfVms where Identity.IsVm(vm.Key) from host in vm select (vm.Key, host, (string?)null),
            .. from disk in fleet.Inventories.Disks
            from share in shares[$"{disk.Host}\n{disk.Location}"]
            select (Identity.OfVm(disk.Vm), disk.Host, share),
            .. from flow in Traffic.Of(fleet)
            where Identity.IsVm(flow.Counters.Vm) && hostsOfVms[flow.Counters.Vm].DefaultIfEmpty("").Contains(flow.Host)
            select (flow.Counters.Vm, flow.Host, plan.Sites[flow.Site].Share.Name),
        ];
    }
}
