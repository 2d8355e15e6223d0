using IOFlow.Controller.Stages;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using Lane = IOFlow.Policies.Latency.Lane;

namespace IOFlow.Controller.Flows;

/// <summary>How well a flow keeps its latency target, and which segment of its path is to blame if it does not.</summary>
internal static class Attainment
{
    /// <summary>The percentile for which a target is given.</summary>
    public const double Promised = 0.99;

    /// <summary>Null for a flow with no target.</summary>
    /// <param name="parts">The flow, as each stage on its path sees it.</param>
    public static FlowLatency? Of(Traffic[] parts, Fleet fleet, Plan plan, TimeSpan now)
    {
        if (!plan.Targets.TryGetValue(parts[0].Counters.Queue, out TimeSpan target))
        {
            return null;
        }

        // Only the first stage sees a request's whole time.
        ILookup<bool, Traffic> isFirst = parts.ToLookup(part => part.Site.Role == parts.Min(each => each.Site.Role));
        Traffic[] first = [.. isFirst[true]];
        double Sum(Func<FlowSample, ulong> counter) => first.Sum(part => part.Meter.Recent.Count(counter));
        Traffic busiest = first.MaxBy(part =>
            (part.Meter.Recent.Count(flow => flow.Late), part.Meter.Recent.Requests)
        )!;
        PathTimes? times = fleet.TimesOf(busiest.Site, plan, now);
        Estimate estimate = LatencyControl.EstimateOf(plan, busiest.Site, busiest.Meter.Demand, times);
        double EstimateMs(bool isWrite) =>
            Ms(
                busiest
                    .Meter.History.Kinds.Where(kind => kind.IsWrite == isWrite)
                    .Sum(kind => estimate.Of(isWrite, kind.Bytes))
            );
        bool IsMarked(bool isRequests) =>
            plan.Paths.ServerOf(busiest.Site) is { } server
            && fleet.Latency.Marked.Contains(new Lane(busiest.Site.Host, server.Host, isRequests));
        double late = Sum(flow => flow.Late);
        FlowLatency latency = new()
        {
            TargetMs = target.TotalMilliseconds,
            Attainment = Math.Round(1 - (late / Math.Max(1, first.Sum(part => part.Meter.Recent.Requests))), 4),
            Late = first.Sum(part => (double)part.Counters.Late),
            Hastened = parts.Sum(part => (double)part.Counters.Hastened),
            EstimatedReadMs = EstimateMs(false),
            EstimatedWriteMs = EstimateMs(true),
            Probed = times is not null,
            RequestPathMs = Ms(times?.Request ?? 0),
            ReturnPathMs = Ms(times?.Return ?? 0),
            StorageQueueMs = Ms(times?.Wait ?? 0),
            RequestsMarked = IsMarked(true),
            ResponsesMarked = IsMarked(false),
        };
        if (late > 0)
        {
            latency.Blame = Blame(
                latency,
                busiest,
                [.. isFirst[false]],
                Sum(flow => flow.LateNs) / late / 1e6,
                Sum(flow => flow.LateHeldNs) / late / 1e6
            );
        }

        return latency;
    }

    private static double Ms(double seconds) => Math.Round(seconds * 1e3, 3);

    // The first stage knows how long it held the late requests. For the server's part, its slowest stand for them.
    private static string Blame(FlowLatency latency, Traffic first, Traffic[] server, double lateMs, double heldMs)
    {
        double Slowest(Func<FlowSample, TimeSample> histogram) =>
            FlowInterval.Percentile(
                server.Select(part => part.Meter.Recent),
                histogram,
                1 - ((1 - latency.Attainment) / 2)
            );
        (double queued, double device) = (Slowest(flow => flow.TimeHeld), Slowest(flow => flow.TimeBelow));
        double rest = lateMs - heldMs - queued - device;

        // A mark is taken to work, unless the time is explained only if it does not.
        bool marksHelp = rest < (latency.RequestPathMs + latency.ReturnPathMs) / 2;
        (double request, double back) = (
            latency.RequestsMarked && marksHelp ? 0 : latency.RequestPathMs,
            latency.ResponsesMarked && marksHelp ? 0 : latency.ReturnPathMs
        );
        string between =
            first.Site.Role != SiteRole.Client ? "device"
            : server.Length == 0 ? "network-or-device"
            : !latency.Probed ? "network"
            : request + back < rest / 2 ? "connection"
            : request > back ? "request-path"
            : "return-path";
        static string Queue(IEnumerable<Traffic> parts) =>
            parts.Any(part => part.Meter.Recent.BucketWaits.Sum(wait => wait.Value) > part.Meter.Recent.WindowWait)
                ? "ceiling"
            : parts.Any(part => part.Site.Role == SiteRole.Server) ? "server-queue"
            : "client-queue";
        (string Segment, double Ms)[] segments =
        [
            (Queue([first]), heldMs),
            (between, rest),
            (Queue(server), queued),
            ("device", device),
        ];
        return segments.MaxBy(segment => segment.Ms).Segment;
    }
}
