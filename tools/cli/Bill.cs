using System.Globalization;
using System.Text.Json;
using System.Text.Json.Serialization;
using IOFlow.Policies.Billing;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>As JSON, what <c>bill --json</c> prints. With no price list it has no charges.</summary>
internal sealed record Bill(
    string From,
    string To,
    string Currency,
    decimal? Total,
    IReadOnlyList<BillLine> Lines,
    IReadOnlyList<BillGap> Gaps
)
{
    public static Bill Of(ListUsageReply usage, PriceList? prices, DateTimeOffset from, DateTimeOffset to)
    {
        BillLine[] lines =
        [
            .. usage
                .Usage.Select(row => BillLine.Of(row, prices))
                .OrderBy(line => line.Policy, StringComparer.OrdinalIgnoreCase)
                .ThenBy(line => line.Vm + line.User, StringComparer.OrdinalIgnoreCase)
                .ThenBy(line => line.Disk, StringComparer.OrdinalIgnoreCase),
        ];
        return new Bill(
            Text(from),
            Text(to),
            prices?.Currency ?? "",
            prices is null ? null : lines.Sum(line => line.Charge),
            lines,
            [
                .. usage
                    .Gaps.OrderBy(gap => gap.FromUnixMs)
                    .Select(gap => new BillGap(
                        Text(DateTimeOffset.FromUnixTimeMilliseconds(gap.FromUnixMs)),
                        Text(DateTimeOffset.FromUnixTimeMilliseconds(gap.ToUnixMs + 999)),
                        gap.Stage,
                        gap.Cause
                    )),
            ]
        );
    }

    public static string Text(DateTimeOffset time) =>
        time.UtcDateTime.ToString("yyyy-MM-dd'T'HH:mm:ss'Z'", CultureInfo.InvariantCulture);
}

/// <param name="Stage">Empty for the controller.</param>
internal sealed record BillGap(string From, string To, string Stage, string Cause);

internal sealed record BillGear(uint Gear, string Rate, decimal Seconds);

internal sealed record BillLine(
    string Policy,
    string PolicyId,
    string Vm,
    string User,
    string Disk,
    ulong Requests,
    ulong NormalizedIos,
    ulong Bytes,
    decimal DeviceSeconds,
    decimal GigabyteHours,
    IReadOnlyList<BillGear> Gears,
    decimal? CapacityCharge,
    decimal? PerformanceCharge,
    decimal? Charge,
    IReadOnlyList<string> Unpriced
)
{
    public static BillLine Of(Usage usage, PriceList? prices)
    {
        static Rates RatesOf(GearTime time) =>
            new(time.Iops, time.BytesPerSecond, Math.Round(time.DeviceTime * Rates.WholeDevice));
        Charge? charge = prices is null
            ? null
            : Policies.Billing.Charge.Of(
                prices,
                usage.Policy,
                usage.MegabyteMs,
                usage.Gears.Select(time => (RatesOf(time), time.Ms))
            );
        return new BillLine(
            usage.Policy,
            usage.PolicyId,
            usage.Vm,
            usage.User,
            usage.Disk,
            usage.Requests,
            usage.NormalizedIos,
            usage.Bytes,
            Math.Round(usage.DeviceNs / 1e9m, 3),
            Math.Round(usage.MegabyteMs / (1024m * 3_600_000), 3),
            [
                .. usage
                    .Gears.OrderBy(time => time.Gear)
                    .Select(time => new BillGear(time.Gear, $"{RatesOf(time)}", time.Ms / 1000m)),
            ],
            charge?.Capacity,
            charge?.Performance,
            charge?.Total,
            charge?.Unpriced ?? []
        );
    }
}

[JsonSourceGenerationOptions(JsonSerializerDefaults.Web, WriteIndented = true)]
[JsonSerializable(typeof(Bill))]
internal sealed partial class BillJson : JsonSerializerContext;
