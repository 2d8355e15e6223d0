using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>What requests cost a device, from its declared capacity or else a default.</summary>
public sealed record DeviceModel(Rates Capacity, int NormalizationBytes)
{
    private const int SmallestSize = 4096;
    private const int WindowRequests = 8;

    // A SATA SSD. Only the proportions matter, since the window is measured with the same table.
    private const double DefaultSecondsPerRequest = 50e-6;
    private const double DefaultBytesPerSecond = 500.0 * 1024 * 1024;

    /// <summary>Enough to keep a device busy, and little for a high-priority request to wait behind.</summary>
    public TimeSpan Window =>
        TimeSpan.FromTicks(Math.Max(1, WindowRequests * CostNanoseconds(8192) / TimeSpan.NanosecondsPerTick));

    /// <summary>From 4 KB to 1 MB, doubling.</summary>
    public IEnumerable<(int Size, uint Nanoseconds)> Costs =>
        Enumerable.Range(0, 9).Select(step => SmallestSize << step).Select(size => (size, CostNanoseconds(size)));

    /// <summary>The device time of this much IO, in requests of this average size.</summary>
    public double NanosecondsFor(Rates amounts, Rates request) =>
        amounts.Iops / request.Iops * CostNanoseconds((int)Math.Max(SmallestSize, request.BytesPerSecond));

    private uint CostNanoseconds(int size)
    {
        double ios = NormalizationBytes == 0 ? 1 : Math.Ceiling((double)size / NormalizationBytes);
        double seconds = Capacity.IsZero
            ? DefaultSecondsPerRequest + (size / DefaultBytesPerSecond)
            : Capacity.NonZero().Max(rate => (rate.Currency == Currency.Bytes ? size : ios) / rate.PerSecond);
        return (uint)Math.Clamp(Math.Round(seconds * 1e9), 1, uint.MaxValue);
    }
}
