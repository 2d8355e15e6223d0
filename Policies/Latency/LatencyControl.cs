using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Latency;

public sealed record ObservedFlow(Site Site, ulong Queue, FlowDemand Demand, FlowHistory History);

/// <summary>What a round asks for the sake of latency targets, besides each queue's slack.</summary>
public sealed class LatencyOrders
{
    /// <summary>The client sites whose servers are to be probed.</summary>
    public HashSet<Site> Probed { get; } = [];

    public HashSet<Lane> Marked { get; } = [];

    /// <summary>The most bytes in flight for the flows with no target.</summary>
    public Dictionary<Site, double> Squeezes { get; } = [];
}

/// <summary>
/// Keeps latency targets (JoiNS, section IV): it leaves safe requests alone, gives the others the fast lane, and
/// squeezes the rest when that is not enough. It remembers from round to round.
/// </summary>
public sealed class LatencyControl
{
    /// <summary>A network that takes less than this part of a request's time is not worth marking.</summary>
    private const double NetworkPart = 0.1;

    /// <summary>Half of what a target at the 99th percentile allows.</summary>
    private const double FewMisses = 0.005;

    /// <summary>With more, the fast lanes have failed.</summary>
    private const double ManyMisses = 0.05;

    private static readonly TimeSpan MarkHold = TimeSpan.FromSeconds(2);

    private readonly Dictionary<Lane, TimeSpan> _markedUntil = [];
    private Dictionary<string, Squeeze> _squeezes = [];

    /// <param name="probed">Null where no probe has lately come back; then only the time below the stage is known.</param>
    public static Estimate EstimateOf(Plan plan, Site site, FlowDemand flow, PathTimes? probed) =>
        new(
            probed ?? new PathTimes(0, 0, 0, 0, flow.LatencySeconds),
            plan.Sites[site].Settings.Model,
            plan.Paths.SecondsPerByte(site)
        );

    /// <param name="flows">Those of the sites that are in contact.</param>
    public void Steer(
        Plan plan,
        Allocation allocation,
        IEnumerable<ObservedFlow> flows,
        Func<Site, PathTimes?> timesOf,
        TimeSpan now
    )
    {
        ILookup<bool, ObservedFlow> hasTarget = (plan.Targets.Count > 0 ? flows : [])
            .Where(flow => flow.Site.Role != SiteRole.Network)
            .ToLookup(flow =>
                plan.Targets.ContainsKey(flow.Queue) && plan.Sites[flow.Site].Queues.ContainsKey(flow.Queue)
            );
        allocation.Latency.Probed.UnionWith(
            hasTarget[true].Select(flow => flow.Site).Where(site => plan.Paths.ServerOf(site) is not null)
        );
        Watched[] watched =
        [
            .. from flow in hasTarget[true]
            where flow.History.IsActive
            let times = timesOf(flow.Site)
            select new Watched(
                flow,
                plan.Targets[flow.Queue],
                plan.Set.Congestion.Factor,
                plan.Paths.ServerOf(flow.Site),
                EstimateOf(plan, flow.Site, flow.Demand, times),
                times is not null
            ),
        ];
        Mark(plan, allocation, watched, now);
        DivideSlack(plan, allocation, watched);
        SqueezeOthers(plan, allocation, watched, hasTarget[false], now);
    }

    // A server stage has one queue for the flows of all hosts, which gets the tightest of their slacks.
    private static void DivideSlack(Plan plan, Allocation allocation, Watched[] watched)
    {
        Dictionary<(Site Site, ulong Queue), Slack> slacks = [];

        // A client's view of a flow includes the server's.
        HashSet<(Site?, ulong)> seenUpstream = [.. watched.Select(each => (each.Server, each.Flow.Queue))];
        foreach (Watched each in watched.Where(each => !seenUpstream.Contains((each.Flow.Site, each.Flow.Queue))))
        {
            (Site site, ulong queue, _, FlowHistory history) = each.Flow;
            bool IsMarked(bool isRequests) =>
                each.Server is { } server
                && allocation.Latency.Marked.Contains(new Lane(site.Host, server.Host, isRequests));
            double Left(bool isWrite) =>
                history.Late > FewMisses * history.Judged
                    ? 0
                    : each.Budget - each.Estimate.Fastest(isWrite, IsMarked(true), IsMarked(false));
            foreach (
                Site stage in new[] { site, each.Server }
                    .OfType<Site>()
                    .Where(stage => plan.Sites[stage].Queues.ContainsKey(queue))
            )
            {
                Slack slack = history.IsGivenUp
                    ? Slack.Unlimited(each.Target)
                    : Slack.Of(
                        each.Target,
                        plan.Placement.Orders(stage),
                        Left(false),
                        Left(true),
                        each.Estimate.SecondsPerByte
                    );
                slacks[(stage, queue)] = slacks.GetValueOrDefault((stage, queue))?.Tighter(slack) ?? slack;
            }
        }

        foreach (((Site site, ulong queue), Slack slack) in slacks)
        {
            allocation.Amend(site, queue, service => service with { Slack = slack });
        }
    }

    // A mark is for a whole connection, so the small direction is that of all its flows with a target together.
    private void Mark(Plan plan, Allocation allocation, Watched[] watched, TimeSpan now)
    {
        Congestion congestion = plan.Set.Congestion;
        foreach (
            IGrouping<(string Client, string Server), Watched> path in watched
                .Where(each => each.IsProbed)
                .GroupBy(each => (each.Flow.Site.Host, each.Server!.Host))
        )
        {
            // Probes are also late when a slave is busy, so a mark begins only when requests bear them out.
            Lane requests = new(path.Key.Client, path.Key.Server, IsRequests: true);
            bool isMarked =
                _markedUntil.ContainsKey(requests) || _markedUntil.ContainsKey(requests with { IsRequests = false });
            if (
                path.Key.Client != path.Key.Server
                && path.Any(each =>
                    each.IsAtRisk
                    && (isMarked || each.Flow.Demand.LatencySeconds >= each.Budget / 2)
                    && each.Estimate.Times.Request + each.Estimate.Times.Return >= NetworkPart * each.Budget
                )
            )
            {
                Lane small = requests with
                {
                    IsRequests = path.Sum(each => each.Flow.History.ReadBytes - each.Flow.History.WrittenBytes) >= 0,
                };
                _markedUntil[small] = now + MarkHold;
                _markedUntil[small with { IsRequests = !small.IsRequests }] = congestion.MarksBothDirections
                    ? now + MarkHold
                    : now;
            }
        }

        _markedUntil
            .Where(lane => lane.Value <= now || plan.Targets.Count == 0)
            .ToList()
            .ForEach(lane => _markedUntil.Remove(lane.Key));
        allocation.Latency.Marked.UnionWith(_markedUntil.Keys);
        ILookup<string, Lane> bySender = _markedUntil.Keys.ToLookup(lane => lane.Sender);
        foreach (Site site in plan.Sites.Keys.Where(site => site.Role == SiteRole.Network))
        {
            foreach (Lane lane in bySender[site.Host])
            {
                allocation.Amend(site, Plan.QueueOf(lane), service =>
                    service with
                    {
                        Mark = congestion.Mark,
                        MarkIsLive = true,
                    }
                );
            }
        }
    }

    // Only a client stage can keep IO off the network.
    private void SqueezeOthers(
        Plan plan,
        Allocation allocation,
        Watched[] watched,
        IEnumerable<ObservedFlow> others,
        TimeSpan now
    )
    {
        ILookup<string, ObservedFlow> rivals = others
            .Where(flow => flow.Site.Role == SiteRole.Client && flow.History.IsActive)
            .ToLookup(flow => plan.Paths.BottleneckOf(flow.Site));
        (Dictionary<string, Squeeze> before, _squeezes) = (_squeezes, []);
        foreach (
            IGrouping<string, Watched> path in watched
                .Where(each => each.Flow.Site.Role == SiteRole.Client)
                .GroupBy(each => plan.Paths.BottleneckOf(each.Flow.Site))
        )
        {
            Squeeze squeeze = _squeezes[path.Key] = before.GetValueOrDefault(path.Key) ?? new Squeeze();
            Site[] sites = [.. rivals[path.Key].Select(flow => flow.Site).Distinct()];
            squeeze.Follow(
                missed: path.Any(each =>
                    !each.IsHeldToItsCeiling
                    && each.Flow.History.Late > Math.Max(1, ManyMisses * each.Flow.History.Judged)
                ),
                path.Max(each => each.Flow.Demand.LatencySeconds / each.Target.TotalSeconds),
                rivals[path.Key].Sum(flow => flow.Demand.Rate.BytesPerSecond * flow.Demand.LatencySeconds),
                sites.Length,
                now
            );
            foreach (Site site in squeeze.Bytes is null ? [] : sites)
            {
                allocation.Latency.Squeezes[site] = squeeze.Bytes!.Value / sites.Length;
            }
        }
    }

    private sealed record Watched(
        ObservedFlow Flow,
        TimeSpan Target,
        double Factor,
        Site? Server,
        Estimate Estimate,
        bool IsProbed
    )
    {
        public double Budget => Factor * Target.TotalSeconds;

        public bool IsAtRisk => Flow.History.Kinds.Any(kind => Estimate.Of(kind.IsWrite, kind.Bytes) > Budget);

        public bool IsHeldToItsCeiling => Flow.Demand.Buckets.Any(Flow.Demand.WaitedFor);
    }
}
