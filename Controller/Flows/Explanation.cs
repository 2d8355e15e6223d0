using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Policies.Routing;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Flows;

/// <summary>Why a VM gets what it gets, from the rules that the stages have.</summary>
internal static class Explanation
{
    /// <summary>Null if no VM has the name.</summary>
    public static ExplainReply? Of(string name, Fleet fleet, Plan plan, TimeSpan now)
    {
        bool IsNamed(string vm) => vm.Equals(name, StringComparison.OrdinalIgnoreCase);
        string[] identities = [.. plan.Vms.All.Where(identity => IsNamed(plan.Vms.NameOf(identity)))];
        Flow[] flows = [.. FlowListing.Of(fleet, plan, now).Where(flow => IsNamed(flow.Vm))];
        if (identities.Length + flows.Length == 0)
        {
            return null;
        }

        // What no policy claims is worth a line only for storage.
        Rule[][] rules =
        [
            .. plan.Sites.Select(site =>
                site.Value.Rules.Values.Where(rule => rule.Vm.Length == 0 || identities.Contains(rule.Vm))
                    .Where(rule =>
                        site.Key.Role != SiteRole.Network || rule.IsCap || plan.PoliciesByQueue.ContainsKey(rule.Target)
                    )
                    .OrderBy(rule => rule.Rank)
                    .ToArray()
            ),
        ];
        return new ExplainReply
        {
            Vm = identities.Length > 0 ? plan.Vms.NameOf(identities[0]) : flows[0].Vm,
            Policies =
            {
                rules
                    .SelectMany(Reachable)
                    .OrderBy(rule => rule.Rank)
                    .DistinctBy(rule => rule.Target)
                    .Select(rule => Describe(rule.Target, plan))
                    .Distinct(),
            },
            Caps =
            {
                rules
                    .SelectMany(site => site.Where(rule => rule.IsCap).Select(rule => rule.Target))
                    .Distinct()
                    .Select(bucket => plan.Ceilings[bucket].Name)
                    .Distinct(),
            },
            Flows = { flows },
            Route = { RouteOf(identities, plan) },
        };
    }

    private static IEnumerable<HopInForce> RouteOf(string[] identities, Plan plan) =>
        from site in plan.Sites
        from rule in site.Value.Rules.Values
        where
            rule.Route?.Terms is RouteTerms.None or RouteTerms.AllowsUnscanned
            && (rule.Vm.Length == 0 || identities.Contains(rule.Vm))
        orderby rule.Rank, site.Key.Role
        group (Site: site.Key, rule.Route!.Terms) by rule.Route!.Hop into hop
        select new HopInForce
        {
            Scanner = hop.Key,
            DeniesUnscanned = hop.Any(each => each.Terms == RouteTerms.None),
            Stages =
            {
                hop.Where(each => plan.Routes.Offers(each.Site, hop.Key))
                    .Select(each => $"{each.Site.Host}:{each.Site.Stage}")
                    .Distinct(),
            },
        };

    private static IEnumerable<Rule> Reachable(Rule[] ranked)
    {
        Operations taken = Operations.None;
        foreach (
            Rule rule in ranked.Where(rule => rule is { IsCap: false, Route: null } && (rule.Operations & ~taken) != 0)
        )
        {
            taken |= rule is { File: "", Disk: "", Host: "", Connection: null } ? rule.Operations : Operations.None;
            yield return rule;
        }
    }

    private static PolicyInForce Describe(ulong queue, Plan plan)
    {
        QueueService service = plan.Sites.Values.First(site => site.Queues.ContainsKey(queue)).Queues[queue];
        Policy? policy = plan.PoliciesByQueue.GetValueOrDefault(queue);
        Budget[] ceilings =
        [
            .. plan
                .Sites.Values.SelectMany(site => site.Queues.GetValueOrDefault(queue)?.Buckets ?? [])
                .Select(plan.Ceilings.GetValueOrDefault)
                .OfType<Budget>()
                .DistinctBy(each => each.Name),
        ];
        (Rates floor, Rates ceiling) = (
            plan.Floors.GetValueOrDefault(queue)?.Total ?? default,
            Budget.Tightest(
                ceilings.Select(each =>
                    each.Id == queue && policy?.Gears is { } gears
                        ? each with
                        {
                            Total = each.Total.With(gears.RateOf(gears.Count - 1)),
                        }
                        : each
                )
            )
        );
        return new PolicyInForce
        {
            Name = policy?.Name ?? "",
            Per = (policy?.Per ?? Per.Policy).ToString().ToLowerInvariant(),
            Ancestors = { policy is null ? [] : plan.Tree.AncestorsOf(policy).Select(pool => pool.Name) },
            FloorIops = Math.Round(floor.Iops, 1),
            FloorBytesPerSecond = Math.Round(floor.BytesPerSecond),
            FloorDeviceTime = Math.Round(floor.DeviceNanoseconds / Rates.WholeDevice, 4),
            CeilingDeviceTime = ceiling.DeviceNanoseconds / Rates.WholeDevice,
            CeilingIops = ceiling.Iops,
            CeilingBytesPerSecond = ceiling.BytesPerSecond,
            Ceilings = { ceilings.Select(each => each.Name) },
            Weight = (uint)(policy?.Weight ?? Policy.DefaultWeight),
            Priority = (uint)service.Priority,
            LatencyMs = service.Slack?.Target.TotalMilliseconds ?? 0,
            IsNetwork = policy?.IsNetwork == true,
        };
    }
}
