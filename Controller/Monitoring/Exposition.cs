using IOFlow.Controller.Stages;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Monitoring;
using Prometheus;

namespace IOFlow.Controller.Monitoring;

/// <summary>One scrape's metrics. Each scrape has a registry of its own, so no series outlives its subject.</summary>
internal sealed class Exposition
{
    public const int MostPolicies = 500;
    public const int MostVms = 20;
    public const int MostShares = 256;

    private readonly CollectorRegistry _registry = Metrics.NewCustomRegistry();
    private readonly MetricFactory _factory;

    public Exposition(Snapshot snapshot, List<Alert> active, RoundCounts rounds)
    {
        _factory = Metrics.WithCustomRegistry(_registry);
        (GetStatusReply status, Overview overview) = (snapshot.Status, snapshot.Overview("", MostVms));
        Set("info", "The controller's version and mode.", 1, ("version", status.Version), ("mode", status.Mode));
        Set("generation", "Of the policy set in force.", status.Generation);
        Set("policies", "All of them, with series or without.", status.Policies);
        _factory.CreateCounter("ioflow_rounds_total", "Control rounds.").IncTo(rounds.Rounds);
        _factory
            .CreateCounter("ioflow_round_seconds_total", "The time that they took.")
            .IncTo(rounds.Work.TotalSeconds);
        _factory
            .CreateCounter("ioflow_late_rounds_total", "Those that ended over 1.5 s after the one before.")
            .IncTo(rounds.Late);
        Statuses
            .All.ToList()
            .ForEach(each =>
                Set("stages", "By status.", status.Stages.Count(stage => stage.Status == each), ("status", each))
            );
        foreach (AlertKind kind in Enum.GetValues<AlertKind>())
        {
            Set(
                "alerts",
                "Raised and not cleared.",
                active.Count(alert => alert.EventId == (uint)kind),
                ("kind", $"{kind}"),
                ("event_id", $"{(int)kind}")
            );
        }

        Set("total", overview.Total);
        overview.Vms.ToList().ForEach(vm => Set("vm", vm.Load, ("vm", vm.Name)));
        foreach (PolicyLoad policy in snapshot.Policies.Take(1 + MostPolicies).Select(snapshot.LoadOf))
        {
            Set("policy", policy.Load, ("policy", policy.Name));
            Set("policy_floor", policy.Floor, ("policy", policy.Name));
            Set("policy_ceiling", policy.Ceiling, ("policy", policy.Name));
        }

        foreach ((ShareStatus share, ShareLoad load) in status.Shares.Zip(overview.Shares).Take(MostShares))
        {
            Set("share", load.Load, ("share", share.Name));
            Set(
                "share_capacity",
                new Amounts { NormalizedIops = share.CapacityIops, BytesPerSecond = share.CapacityBytesPerSecond },
                ("share", share.Name)
            );
            Set(
                "share_reserved_ratio",
                "The part of its capacity that floors reserve.",
                share.Reserved,
                ("share", share.Name)
            );
        }
    }

    public Task WriteAsync(Stream output, CancellationToken cancellation) =>
        _registry.CollectAndExportAsTextAsync(output, cancellation);

    private void Set(string prefix, Load load, params (string, string)[] labels)
    {
        const string Span = "Over the last two seconds.";
        Set($"{prefix}_flows", "Those of the last minute.", load.Flows, labels);
        Set($"{prefix}_iops", Span, load.Iops, labels);
        Set($"{prefix}_normalized_iops", Span, load.NormalizedIops, labels);
        Set($"{prefix}_bytes_per_second", Span, load.BytesPerSecond, labels);
        Set($"{prefix}_device_time_ratio", Span, load.DeviceTime, labels);
        foreach (
            (string segment, double ms) in new[]
            {
                ("held", load.HeldMs),
                ("network", load.NetworkMs),
                ("device", load.DeviceMs),
            }
        )
        {
            Set(
                $"{prefix}_latency_seconds",
                $"Of a mean request. {Span}",
                ms / 1000,
                [.. labels, ("segment", segment)]
            );
        }
    }

    private void Set(string prefix, Amounts amounts, params (string, string)[] labels)
    {
        (string Unit, double Value)[] all =
        [
            ("normalized_iops", amounts.NormalizedIops),
            ("bytes_per_second", amounts.BytesPerSecond),
            ("device_time_ratio", amounts.DeviceTime),
        ];
        all.Where(each => each.Value > 0)
            .ToList()
            .ForEach(each => Set($"{prefix}_{each.Unit}", "Absent if there is none.", each.Value, labels));
    }

    private void Set(string name, string help, double value, params (string Name, string Value)[] labels) =>
        _factory
            .CreateGauge($"ioflow_{name}", help, [.. labels.Select(label => label.Name)])
            .WithLabels([.. labels.Select(label => label.Value)])
            .Set(value);
}
