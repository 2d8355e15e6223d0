using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>The device time of one request of each kind, in nanoseconds.</summary>
public sealed record RequestCost(int Size, uint RandomRead, uint RandomWrite, uint SequentialRead, uint SequentialWrite)
{
    public uint[] Kinds() => [RandomRead, RandomWrite, SequentialRead, SequentialWrite];
}

/// <summary>Random 8 KB reads at one depth.</summary>
public sealed record DepthResponse(int Depth, double Iops, double LatencyMs);

/// <summary>What a device was measured to do.</summary>
/// <param name="Costs">One for each of <see cref="Sizes"/>, at <see cref="CostDepth"/>.</param>
/// <param name="Curve">One for each of <see cref="Depths"/>.</param>
public sealed record Calibration(IReadOnlyList<RequestCost> Costs, IReadOnlyList<DepthResponse> Curve)
{
    public const int CostDepth = 32;
    public const int CurveSize = 8192;

    public static IReadOnlyList<int> Sizes { get; } = [4 << 10, CurveSize, 64 << 10, 512 << 10];

    public static IReadOnlyList<int> Depths { get; } = [1, 2, 4, 8, 16, CostDepth, 64, 128];

    /// <summary>The least depth that gets 90% of the device's best rate.</summary>
    public int Knee => Curve.First(point => point.Iops >= 0.9 * Curve.Max(best => best.Iops)).Depth;

    /// <summary>By the slower of random reads and random writes, so that a floor holds for either.</summary>
    public Rates Capacity(int normalizationBytes)
    {
        static double Slower(RequestCost cost) => Math.Max(cost.RandomRead, cost.RandomWrite);
        int size = normalizationBytes == 0 ? CurveSize : normalizationBytes;
        return new Rates(
            Math.Round(1e9 / NanosecondsAt(size, Slower), 1),
            Math.Round(1e9 / Slower(Costs[^1]) * Costs[^1].Size)
        );
    }

    /// <summary>As a stage reads the table: flat below it, linear within it, and proportional past it.</summary>
    public double NanosecondsAt(int size, Func<RequestCost, double> kind)
    {
        RequestCost? below = Costs.LastOrDefault(cost => cost.Size < size);
        RequestCost? above = Costs.FirstOrDefault(cost => cost.Size >= size);
        return below is null ? kind(Costs[0])
            : above is null ? kind(below) * size / below.Size
            : kind(below) + ((kind(above) - kind(below)) * (size - below.Size) / (above.Size - below.Size));
    }

    /// <summary>A declared capacity goes before the measured one.</summary>
    public Share ApplyTo(Share share, int normalizationBytes) =>
        share with
        {
            Capacity = share.Capacity.IsZero ? Capacity(normalizationBytes) : share.Capacity,
            Calibration = this,
        };
}
