using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>Joins what each stage on a path says of a flow into one row.</summary>
internal static class FlowListing
{
    /// <summary>A limit binds when the flow waits for it at least this much of the time.</summary>
    private const double Binding = 0.1;

    /// <param name="request">Rows are made only for the flows that it asks for.</param>
    public static IEnumerable<Flow> Of(Fleet fleet, Plan plan, TimeSpan now, ListFlowsRequest? request = null)
    {
        Part[] parts = PartsOf(fleet, plan, now);
        HashSet<ulong> shortOfFloor = ShortOfFloor(parts, plan);
        Shortage? shortage = shortOfFloor.Count > 0 ? new(fleet, plan) : null;
        return parts
            .GroupBy(part =>
                (
                    part.Counters.Queue,
                    part.Counters.Vm,
                    Identity.IsVm(part.Counters.Vm) ? "" : part.Host.ToUpperInvariant(),
                    part.Counters.Disk.ToUpperInvariant(),
                    part.Share.Name.ToUpperInvariant(),
                    part.Flow.Site.Role == SiteRole.Network
                )
            )
            .Where(flow => string.IsNullOrEmpty(request?.Filter) || flow.Any(part => Fits(part, request.Filter, plan)))
            .OrderByDescending(flow => PerSecond([.. flow], counters => counters.NormalizedIos))
            .Take(request?.Limit > 0 ? int.CreateSaturating(request.Limit) : int.MaxValue)
            .Select(flow =>
                Row(
                    [.. flow],
                    plan,
                    !shortOfFloor.Contains(flow.Key.Queue) ? ""
                        : flow.First().Flow.Site.Role == SiteRole.Network
                            ? "the adapter sends less than the floors on it add up to"
                        : shortage!.CauseFor(flow.First().Flow),
                    fleet,
                    now
                )
            )
            .OrderByDescending(flow => flow.NormalizedIops)
            .ThenBy(flow => $"{flow.Vm} {flow.User} {flow.Host}", StringComparer.Ordinal);
    }

    public static Part[] PartsOf(Fleet fleet, Plan plan, TimeSpan now) =>
        [
            .. from flow in Traffic.WithPackets(fleet)
            where flow.Counters.Queue == SitePlan.DefaultQueue || plan.PoliciesByQueue.ContainsKey(flow.Counters.Queue)
            select new Part(flow, plan.Sites[flow.Site].Share, flow.Meter.Recent, flow.Stage.IsLost(now)),
        ];

    /// <summary>The queues that want their floors and do not get them.</summary>
    public static HashSet<ulong> ShortOfFloor(Part[] parts, Plan plan) =>
        [
            .. parts
                .GroupBy(part => part.Counters.Queue)
                .Where(policy =>
                    plan.Floors.GetValueOrDefault(policy.Key)?.Total.NonZero().FirstOrDefault() is { } floor
                    && IsShort(floor, [.. policy], plan)
                )
                .Select(policy => policy.Key),
        ];

    /// <summary>The VM's, or else the account's.</summary>
    public static string NameOf(string identity, Plan plan) =>
        Identity.IsVm(identity) ? VmOf(identity, plan) : UserOf(identity, plan);

    public static string VmOf(string identity, Plan plan) => Identity.IsVm(identity) ? plan.Vms.NameOf(identity) : "";

    public static string UserOf(string identity, Plan plan) =>
        identity.Length == 0 ? "unknown"
        : Identity.IsAccount(identity) ? plan.Users.NameOf(identity)
        : "";

    /// <summary>A request that crosses two stages counts once, at the first.</summary>
    public static double PerSecond(Traffic[] parts, Func<FlowSample, ulong> counter) =>
        (
            parts.All(part => part.Counters.GovernedUpstream)
                ? parts
                : parts.Where(part => !part.Counters.GovernedUpstream)
        ).Sum(part => part.Meter.Recent.PerSecond(counter));

    private static double PerSecond(Part[] parts, Func<FlowSample, ulong> counter) =>
        PerSecond([.. parts.Select(part => part.Flow)], counter);

    private static bool Fits(Part part, string filter, Plan plan) =>
        new[]
        {
            NameOf(part.Counters.Vm, plan),
            part.Host,
            part.Counters.Disk,
            part.Share.Name,
            plan.PoliciesByQueue.GetValueOrDefault(part.Counters.Queue)?.Name,
        }.Any(name => name?.Contains(filter, StringComparison.OrdinalIgnoreCase) == true);

    // The site that orders a device sees which requests seek.
    private static double DeviceNanoseconds(IEnumerable<Part> parts, Plan plan) =>
        parts.Where(part => Orders(part, plan)).Sum(part => part.Recent.PerSecond(flow => flow.DeviceNs));

    private static bool Orders(Part part, Plan plan) =>
        part.Flow.Site.Role != SiteRole.Network && plan.Placement.Orders(part.Flow.Site);

    // Turns are long beside the span of these figures, so a floor in device time has a wider margin.
    private static bool IsShort(Rate floor, Part[] policy, Plan plan) =>
        floor.Currency == Policies.Language.Currency.DeviceNanoseconds
            ? policy
                .Where(part => Orders(part, plan))
                .GroupBy(part => plan.ScopeOf(floor.Currency, part.Flow.Site))
                .Any(device =>
                    device.Any(part => part.Recent.WindowWait > 0.95)
                    && DeviceNanoseconds(device, plan) < (0.95 * floor.PerSecond) - (0.1 * Rates.WholeDevice)
                )
            : policy.Any(part => part.Recent.WindowWait > 0.95)
                && PerSecond(policy, flow =>
                    floor.Currency == Policies.Language.Currency.Bytes ? flow.Bytes : flow.NormalizedIos
                )
                    < 0.95 * floor.PerSecond;

    private static double MeanMs(
        IEnumerable<Part> parts,
        Func<FlowSample, TimeSample> histogram,
        Func<FlowInterval, double> count
    ) =>
        parts.Sum(part => part.Recent.Count(flow => histogram(flow).TotalNs))
        / 1e6
        / Math.Max(1, parts.Sum(part => count(part.Recent)));

    private static double HeldMs(IEnumerable<Part> parts) =>
        MeanMs(parts, flow => flow.TimeHeld, interval => interval.Count(flow => flow.Released));

    private static double BelowMs(IEnumerable<Part> parts) =>
        MeanMs(parts, flow => flow.TimeBelow, interval => interval.Requests);

    private static Flow Row(Part[] parts, Plan plan, string shortage, Fleet fleet, TimeSpan now)
    {
        FlowSample any = parts[0].Counters;
        IGrouping<Role, Part>[] path =
        [
            .. parts.GroupBy(part => part.Stage.Registration.Role).OrderBy(role => role.Key),
        ];
        (string limit, Stage? limitStage) = LimitOf(parts, plan, fleet);
        FlowLatency? latency =
            parts[0].Flow.Site.Role == SiteRole.Network
                ? null
                : Attainment.Of([.. parts.Select(part => part.Flow)], fleet, plan, now);
        Policy? policy = plan.PoliciesByQueue.GetValueOrDefault(any.Queue);
        Flow row = new()
        {
            Policy = policy?.Name ?? "",
            DeviceTime = Math.Round(DeviceNanoseconds(parts, plan) / Rates.WholeDevice, 4),
            Vm = VmOf(any.Vm, plan),
            User = UserOf(any.Vm, plan),
            Host = parts.Where(part => part.Host.Length > 0).MaxBy(part => part.Recent.Requests)?.Host ?? "",
            Disk = any.Disk,
            Share = parts[0].Share.Name,
            Status =
                parts.Any(part => part.IsLost) ? Statuses.LostCommunication
                : parts.Any(part => part.Flow.Meter.HasFailedScansRecently) ? "ScanFailed"
                : parts.Any(part => part.Flow.Meter.WasForcedRecently) ? "CeilingExceeded"
                : shortage.Length > 0 ? "InsufficientThroughput"
                : latency?.Attainment < Attainment.Promised ? "LatencyMissed"
                : Statuses.Ok,
            Latency = latency,
            IsNetwork = parts[0].Flow.Site.Role == SiteRole.Network,
            Iops = Math.Round(PerSecond(parts, flow => flow.Reads + flow.Writes + flow.Creates), 1),
            NormalizedIops = Math.Round(PerSecond(parts, flow => flow.NormalizedIos), 1),
            BytesPerSecond = Math.Round(PerSecond(parts, flow => flow.Bytes)),
            HeldMs = Math.Round(path.Sum(HeldMs), 3),
            DeviceMs = Math.Round(BelowMs(path[^1]), 3),
            TransitMs =
                path.Length > 1
                    ? Math.Round(Math.Max(0, BelowMs(path[0]) - HeldMs(path[^1]) - BelowMs(path[^1])), 3)
                    : 0,
            Limit = limit,
            LimitStage = limitStage is null ? "" : $"{limitStage.Registration.Host}:{limitStage.Registration.Stage}",
            Cause = shortage,
            Stages =
            {
                path.SelectMany(role => role.GroupBy(part => part.Stage))
                    .Select(stage => AtStage(stage.Key, [.. stage])),
            },
        };
        if (plan.Set.OnlyObserves)
        {
            row.WouldHoldIops = Math.Round(
                path.Max(role => role.Sum(part => part.Recent.PerSecond(flow => flow.WouldHold))),
                1
            );
        }

        if (policy?.Gears is not null)
        {
            row.Gear = (uint)fleet.Elastic.GearOf(any.Queue);
        }
        else if (policy?.Burst is not null)
        {
            row.BurstSeconds = Math.Round(fleet.Elastic.BurstSecondsOf(any.Queue, policy), 1);
        }

        return row;
    }

    private static (string Name, Stage? Stage) LimitOf(Part[] parts, Plan plan, Fleet fleet) =>
        parts
            .SelectMany(part =>
                part.Recent.BucketWaits.Select(wait =>
                        (Name: plan.LimitName(part.Counters.Queue, wait.Key), Wait: wait.Value)
                    )
                    .Append(
                        (
                            Name: fleet.Latency.Squeezes.ContainsKey(part.Flow.Site)
                            && !plan.Targets.ContainsKey(part.Counters.Queue)
                                ? "squeeze"
                                : "window",
                            Wait: part.Recent.WindowWait
                        )
                    )
                    .Select(limit => (Limit: (limit.Name, (Stage?)part.Stage), limit.Wait))
            )
            .Append((Limit: ("", null), Wait: Binding))
            .MaxBy(limit => limit.Wait)
            .Limit;

    private static FlowAtStage AtStage(Stage stage, Part[] parts) =>
        new()
        {
            Host = stage.Registration.Host,
            Stage = stage.Registration.Stage,
            Role = stage.RoleName,
            Iops = Math.Round(parts.Sum(part => part.Recent.Requests / part.Recent.Seconds), 1),
            HeldMs = Math.Round(HeldMs(parts), 3),
            HeldP99Ms = Math.Round(
                FlowInterval.Percentile(parts.Select(part => part.Recent), flow => flow.TimeHeld, 0.99),
                3
            ),
            BelowMs = Math.Round(BelowMs(parts), 3),
            BelowP99Ms = Math.Round(
                FlowInterval.Percentile(parts.Select(part => part.Recent), flow => flow.TimeBelow, 0.99),
                3
            ),
            HeldNow = (uint)parts.Sum(part => (long)part.Counters.Held),
            InFlightNow = (uint)parts.Sum(part => (long)part.Counters.InFlight),
            QueuePastSize = parts.Any(part => part.Recent.Count(flow => flow.PastSize) > 0),
            Requests = parts.Sum(part => (double)part.Counters.Reads + part.Counters.Writes + part.Counters.Creates),
            Bytes = parts.Sum(part => (double)part.Counters.Bytes),
            ForcedReleases = parts.Sum(part => (double)part.Counters.Forced),
            Cancelled = parts.Sum(part => (double)part.Counters.Cancelled),
            Scans = parts.Sum(part => (double)part.Counters.Scans),
            Detections = parts.Sum(part => (double)part.Counters.Detections),
            FailedScans = parts.Sum(part => (double)part.Counters.FailedScans),
            Dropped = parts.Sum(part => (double)part.Counters.Dropped),
        };

    /// <summary>One flow at one stage.</summary>
    internal sealed record Part(Traffic Flow, Share Share, FlowInterval Recent, bool IsLost)
    {
        public Stage Stage => Flow.Stage;

        public FlowSample Counters => Flow.Counters;

        public string Host => Flow.Host;
    }
}
