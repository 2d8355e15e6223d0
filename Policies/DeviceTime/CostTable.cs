using IOFlow.Policies.Performance;

namespace IOFlow.Policies.DeviceTime;

/// <summary>
/// What requests cost a device whose time is divided, in nanoseconds: four kinds at each of <see cref="Sizes"/>, in the
/// order of <see cref="RequestCost.Kinds"/>, and then what a sequential run costs at its start.
/// </summary>
public sealed class CostTable(IReadOnlyList<double> entries)
{
    public const int Kinds = 4;
    public const int RunStartIndex = 5 * Kinds;
    public const int Length = RunStartIndex + 1;

    /// <summary>A turn of this many seeks of one spindle wastes little on its own seek, on up to four spindles.</summary>
    private const int WindowRequests = 100;
    private const double LongestWindowNs = 200e6;
    private const double MostNs = 2e9;

    public static IReadOnlyList<int> Sizes { get; } = [4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20];

    public IReadOnlyList<double> Entries { get; } = [.. entries.Select(entry => Math.Clamp(entry, 1, MostNs))];

    public IEnumerable<RequestCost> Costs =>
        Sizes.Select(
            (size, row) =>
                new RequestCost(
                    size,
                    At(Kinds * row),
                    At((Kinds * row) + 1),
                    At((Kinds * row) + 2),
                    At((Kinds * row) + 3)
                )
        );

    public uint RunStart => At(RunStartIndex);

    /// <summary>Also the length of a turn. It is deep, since an idle spindle's time would be charged to somebody.</summary>
    public TimeSpan Window =>
        TimeSpan.FromTicks(
            (long)Math.Ceiling(Math.Min(LongestWindowNs, WindowRequests * Entries[Kinds]) / TimeSpan.NanosecondsPerTick)
        );

    public static CostTable AssumedFor(DeviceModel model) =>
        new([
            .. Sizes.SelectMany(size => model.CostOf(size).Kinds()).Select(cost => (double)cost),
            model.CostOf(Sizes[0]).RandomRead / 2.0,
        ]);

    public bool IsWithin(double part, CostTable? other) =>
        other is not null
        && Entries.Zip(other.Entries).All(pair => Math.Abs(pair.First - pair.Second) <= part * pair.Second);

    private uint At(int index) => (uint)Math.Round(Entries[index]);
}
