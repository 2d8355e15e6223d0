using System.Net.Sockets;
using Google.Protobuf;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using Wire = IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>Between a plan's parts and the messages that carry them.</summary>
internal static class Messages
{
    /// <param name="window">In place of the planned one.</param>
    public static Wire.DeviceSettings Of(DeviceSettings settings, Window? window = null, double squeezeBytes = 0) =>
        new()
        {
            SqueezeBytes = (ulong)squeezeBytes,
            TurnNs = settings.HasTurns ? (ulong)settings.Model.Window.TotalNanoseconds : 0,
            RunStartNs = settings.Model.Learned?.RunStart ?? 0,
            ReportActivity = settings.ReportActivity,
            Observe = settings.OnlyObserves,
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
        message.Connection = rule.Connection is { } packets
            ? new()
            {
                Protocol = (uint)packets.Protocol,
                From = Of(packets.From),
                To = Of(packets.To),
            }
            : null;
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
            Mark = service.Mark is { } mark ? Of(mark) : null,
            MarkIsLive = service.MarkIsLive,
            Latency = service.Slack is { } slack
                ? new()
                {
                    TargetNs = (ulong)slack.Target.TotalNanoseconds,
                    ReadSlackNs = (ulong)slack.Read.TotalNanoseconds,
                    WriteSlackNs = (ulong)slack.Write.TotalNanoseconds,
                    NsPerKb = slack.NanosecondsPerKilobyte,
                }
                : null,
        };

    public static Wire.Mark Of(Mark mark)
    {
        Wire.Mark message = new();
        if (mark.Dscp is { } dscp)
        {
            message.Dscp = (uint)dscp;
        }

        if (mark.Pcp is { } pcp)
        {
            message.Pcp = (uint)pcp;
        }

        return message;
    }

    public static Wire.Bucket Of(ulong id, Slice slice) =>
        new()
        {
            Id = id,
            Rates = Of(slice.Rates),
            Resting = Of(slice.Resting),
        };

    public static Slice Of(Wire.Bucket bucket) => new(Of(bucket.Rates), Of(bucket.Resting));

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

    private static Wire.EndpointPattern Of(EndpointPattern pattern) =>
        new()
        {
            Address = ByteString.CopyFrom(pattern.Subnet?.BaseAddress.MapToIPv6().GetAddressBytes() ?? []),
            PrefixLength = pattern.Subnet is { } subnet
                ? (uint)(
                    subnet.PrefixLength + (subnet.BaseAddress.AddressFamily == AddressFamily.InterNetwork ? 96 : 0)
                )
                : 0,
            FirstPort = (uint)pattern.Ports.First,
            LastPort = (uint)pattern.Ports.Last,
        };

    private static Rates Of(Wire.BucketRates rates) => new(rates.NormalizedIos, rates.Bytes, rates.DeviceNs);

    private static Wire.BucketRates Of(Rates rates) =>
        new()
        {
            NormalizedIos = rates.Iops,
            Bytes = rates.BytesPerSecond,
            DeviceNs = rates.DeviceNanoseconds,
        };
}
