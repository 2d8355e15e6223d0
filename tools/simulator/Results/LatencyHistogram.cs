namespace IOFlow.Simulator.Results;

/// <summary>Percentiles to within 0.2%, in fixed memory: 256 bins to each doubling.</summary>
internal sealed class LatencyHistogram
{
    // A double's exponent and the top of its fraction are such a bin's number.
    private const int DroppedBits = 52 - 8;
    private static readonly long One = BitConverter.DoubleToInt64Bits(1);

    private readonly long[] _bins = new long[64 << 8];

    public void Add(long latencyNs) =>
        _bins[(BitConverter.DoubleToInt64Bits(Math.Max(1, latencyNs)) - One) >> DroppedBits]++;

    public void Clear() => Array.Clear(_bins);

    public double PercentileNs(double fraction)
    {
        long bin = 0;
        for (double left = Math.Ceiling(_bins.Sum() * fraction); left > _bins[bin]; bin++)
        {
            left -= _bins[bin];
        }

        return BitConverter.Int64BitsToDouble(One + (bin << DroppedBits) + (1L << (DroppedBits - 1)));
    }
}
