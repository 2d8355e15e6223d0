using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>What requests cost a device, from its calibration, its declared capacity or else a default.</summary>
public sealed record DeviceModel(Share Share, int NormalizationBytes)
{
    private const int SmallestSize = 4096;
    private const int WindowRequests = 8;

    // A SATA SSD. Only the proportions matter, since the window is measured with the same table.
    private const double DefaultSecondsPerRequest = 50e-6;
    private const double DefaultBytesPerSecond = 500.0 * 1024 * 1024;

    /// <summary>For a device whose time is divided, in place of all those. A plan has it as first assumed.</summary>
    public DeviceTime.CostTable? Learned { get; init; }

    /// <summary>Enough to keep a device busy, and little for a high-priority request to wait behind.</summary>
    public TimeSpan Window =>
        Learned?.Window
        ?? TimeSpan.FromTicks(
            Math.Max(
                1,
                Math.Max(WindowRequests, Parallelism)
                    * CostNanoseconds(Calibration.CurveSize)
                    / TimeSpan.NanosecondsPerTick
            )
        );

    /// <summary>How many requests the device was measured to need at once; 0 if it was not.</summary>
    public int Parallelism => Share.Calibration?.Knee ?? 0;

    /// <summary>Unless measured, from 4 KB to 1 MB, doubling.</summary>
    public IEnumerable<RequestCost> Costs =>
        Learned?.Costs
        ?? Share.Calibration?.Costs
        ?? Enumerable.Range(0, 9).Select(step => CostOf(SmallestSize << step));

    /// <summary>The device time of this much of a flow's IO.</summary>
    public double NanosecondsFor(Rates amounts, FlowDemand flow)
    {
        // A stage's figure that is far from a table that goes by size alone was charged under the table before.
        double bySize = CostNanoseconds((int)Math.Max(SmallestSize, flow.RequestSize.BytesPerSecond));
        bool fits =
            Learned is not null
            || Share.Calibration is not null
            || (flow.RequestNanoseconds / bySize) is > 0.5 and < 2.5;
        return amounts.Iops / flow.RequestSize.Iops * (fits ? flow.RequestNanoseconds ?? bySize : bySize);
    }

    public double RandomNanoseconds(bool isWrite, int size) =>
        Share.Calibration?.NanosecondsAt(size, cost => isWrite ? cost.RandomWrite : cost.RandomRead)
        ?? CostNanoseconds(size);

    /// <summary>As calibrated or declared, at any size.</summary>
    public RequestCost CostOf(int size)
    {
        uint Kind(int kind) =>
            Share.Calibration is { } measured
                ? (uint)Math.Clamp(measured.NanosecondsAt(size, cost => cost.Kinds()[kind]), 1, uint.MaxValue)
                : CostNanoseconds(size);
        return new RequestCost(size, Kind(0), Kind(1), Kind(2), Kind(3));
    }

    private uint CostNanoseconds(int size)
    {
        double ios = NormalizationBytes == 0 ? 1 : Math.Ceiling((double)size / NormalizationBytes);
        double seconds =
            Share.Calibration is { } measured ? measured.NanosecondsAt(size, cost => cost.RandomRead) / 1e9
            : Share.Capacity.IsZero ? DefaultSecondsPerRequest + (size / DefaultBytesPerSecond)
            : Share.Capacity.NonZero().Max(rate => (rate.Currency == Currency.Bytes ? size : ios) / rate.PerSecond);
        return (uint)Math.Clamp(Math.Round(seconds * 1e9), 1, uint.MaxValue);
    }
}
