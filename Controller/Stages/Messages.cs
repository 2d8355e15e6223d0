using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using Wire = IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>Between a plan's parts and the messages that carry them.</summary>
internal static class Messages
{
    /// <param name="window">In place of the planned one.</param>
    public static Wire.DeviceSettings Of(DeviceSettings settings, Window? window = null) =>
        new()
        {
            ReportActivity = settings.ReportActivity,
            AskUnknownVms = settings.AskUnknownVms,
            ServerChargesUsers = settings.ServerChargesUsers,
            WindowNs = (ulong)(window?.Nanoseconds ?? settings.Window.TotalNanoseconds),
            MinimumDepth = window is { } live ? (live.MayPause ? 0u : 1u) : (uint)settings.MinimumDepth,
            MinimumPieces = window is null ? (uint)settings.MinimumPieces : 0,
            WindowIsAverage = window is not null,
            FlowDepth = (uint)settings.FlowDepth,
            HoldLimitNs = (ulong)settings.HoldLimit.TotalNanoseconds,
            NormalizationBytes = (uint)settings.Model.NormalizationBytes,
            Costs =
            {
                settings.Model.Costs.Select(cost => new Wire.CostPoint
                {
                    Size = (uint)cost.Size,
                    RandomReadNs = cost.RandomRead,
                    RandomWriteNs = cost.RandomWrite,
                    SequentialReadNs = cost.SequentialRead,
                    SequentialWriteNs = cost.SequentialWrite,
                }),
            },
        };

    public static Wire.Rule Of(ulong id, Rule rule)
    {
        Wire.Rule message =
            rule.Route is { } route
                ? new()
                {
                    Route = new()
                    {
                        Queue = rule.Target,
                        Hop = route.Hop,
                        Flags = (uint)route.Terms,
                    },
                }
            : rule.IsCap ? new() { CapBucket = rule.Target }
            : new() { Queue = rule.Target };
        (message.Id, message.Rank, message.Operations) = (id, rule.Rank, (uint)rule.Operations);
        (message.Vm, message.File, message.Disk, message.Host) = (rule.Vm, rule.File, rule.Disk, rule.Host);
        message.ExpiresUnixMs = rule.Expires?.ToUnixTimeMilliseconds() ?? 0;
        return message;
    }

    public static Wire.Queue Of(ulong id, QueueService service) =>
        new()
        {
            Id = id,
            FloorCurrency = (Wire.Currency)service.Floor.Currency,
            FloorPerSecond = service.Floor.PerSecond,
            WeightCurrency = (Wire.Currency)service.Weight.Currency,
            Weight = service.Weight.PerSecond,
            Priority = (uint)service.Priority,
            Size = (uint)service.Size,
            Buckets = { service.Buckets },
            AlwaysCharges = service.AlwaysCharges,
        };

    public static Wire.Bucket Of(ulong id, Slice slice) =>
        new()
        {
            Id = id,
            Rates = Of(slice.Rates),
            Resting = Of(slice.Resting),
        };

    public static Calibration Of(Protocol.Admin.Calibration message) =>
        new(
            [
                .. message.Costs.Select(cost => new RequestCost(
                    (int)cost.Size,
                    cost.RandomReadNs,
                    cost.RandomWriteNs,
                    cost.SequentialReadNs,
                    cost.SequentialWriteNs
                )),
            ],
            [.. message.Curve.Select(point => new DepthResponse((int)point.Depth, point.Iops, point.LatencyMs))]
        );

    private static Wire.BucketRates Of(Rates rates) =>
        new() { NormalizedIos = rates.Iops, Bytes = rates.BytesPerSecond };
}
