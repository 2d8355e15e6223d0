using IOFlow.Controller.Flows;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Monitoring;

/// <summary>The values are event ids, which administrators filter by; so a number keeps its meaning.</summary>
internal enum AlertKind
{
    LostCommunication = 101,
    Refused = 102,
    Bypassed = 103,
    InsufficientThroughput = 110,
    CeilingExceeded = 111,
    LatencyMissed = 112,
    Overbooked = 120,
}

/// <summary>Something that is wrong at this moment. None follows from a VM's being idle.</summary>
internal sealed record Condition(AlertKind Kind, string Subject, string Message)
{
    /// <summary>With fewer in two seconds, one slow request would be a miss of the 99th percentile.</summary>
    private const int LeastLate = 2;

    public bool IsOfPolicy =>
        Kind is AlertKind.InsufficientThroughput or AlertKind.CeilingExceeded or AlertKind.LatencyMissed;

    /// <param name="parts">Of the stages that are in contact.</param>
    public static IEnumerable<Condition> Of(GetStatusReply status, FlowListing.Part[] parts, Plan plan)
    {
        IEnumerable<Condition> OfPolicies(AlertKind kind, string message, IEnumerable<ulong> queues) =>
            queues
                .Select(queue => plan.PoliciesByQueue.GetValueOrDefault(queue)?.Name ?? "")
                .Distinct()
                .Select(name => new Condition(kind, name, message));
        IEnumerable<ulong> late =
            from part in parts
            where plan.Targets.ContainsKey(part.Counters.Queue) && !part.Counters.GovernedUpstream
            group part.Recent by part.Counters.Queue into queue
            let missed = queue.Sum(recent => recent.Count(flow => flow.Late))
            where missed >= LeastLate && missed > (1 - Attainment.Promised) * queue.Sum(recent => recent.Requests)
            select queue.Key;
        return
        [
            .. status.Stages.Select(Of).OfType<Condition>(),
            .. from share in status.Shares
            where share.Reserved > 1.001
            select new Condition(
                AlertKind.Overbooked,
                share.Name,
                FormattableString.Invariant($"floors reserve {share.Reserved * 100:0}% of its capacity")
            ),
            .. OfPolicies(
                AlertKind.InsufficientThroughput,
                "it wants its floor, and gets less than 95% of it",
                FlowListing.ShortOfFloor(parts, plan)
            ),
            .. OfPolicies(
                AlertKind.CeilingExceeded,
                "requests reach the hold limit, and are released out of turn",
                parts.Where(part => part.Flow.Meter.WasForcedRecently).Select(part => part.Counters.Queue)
            ),
            .. OfPolicies(AlertKind.LatencyMissed, "under 99% of its requests meet its latency target", late),
        ];
    }

    private static Condition? Of(StageStatus stage)
    {
        Condition Is(AlertKind kind, string message) => new(kind, $"{stage.Host}:{stage.Stage}", message);
        return stage.Status switch
        {
            Statuses.LostCommunication => Is(
                AlertKind.LostCommunication,
                "it is out of contact, and keeps its last rules"
            ),
            Statuses.Refused => Is(AlertKind.Refused, $"it does not have the policy set: {stage.Error}"),
            Statuses.Bypassed => Is(AlertKind.Bypassed, "its bypass is on, so it enforces nothing"),
            _ => null,
        };
    }
}
