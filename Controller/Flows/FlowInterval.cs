using IOFlow.Protocol;

namespace IOFlow.Controller.Flows;

/// <summary>What a flow did between two reports. The flow's next report overwrites it, so it must not leave the fleet's lock.</summary>
internal readonly struct FlowInterval((FlowSample Counters, ulong TimeNs) from, (FlowSample Counters, ulong TimeNs) to)
{
    public double Seconds => Math.Max(1, to.TimeNs - from.TimeNs) / 1e9;

    public double Requests => Count(flow => flow.Reads + flow.Writes + flow.Creates);

    /// <summary>The part of the interval, from 0 to 1, spent waiting for each bucket.</summary>
    public KeyValuePair<ulong, double>[] BucketWaits
    {
        get
        {
            ReadOnlySpan<KeyValuePair<ulong, ulong>> before = from.Counters.BucketWaitNs;
            KeyValuePair<ulong, double>[] waits = new KeyValuePair<ulong, double>[to.Counters.BucketWaitNs.Length];
            for (int place = 0; place < waits.Length; place++)
            {
                // A flow's buckets stay as they are. One that has moved starts from 0.
                (ulong bucket, ulong waitNs) = to.Counters.BucketWaitNs[place];
                ulong beforeNs = place < before.Length && before[place].Key == bucket ? before[place].Value : 0;
                waits[place] = new(bucket, Part(Rise(beforeNs, waitNs)));
            }

            return waits;
        }
    }

    public double WindowWait => Part(Count(flow => flow.WindowWaitNs));

    /// <summary>The mean time below, weighted by device time. Null with no requests.</summary>
    public double? WeightedLatencySeconds =>
        Count(flow => flow.DeviceNs) is > 0 and var time
            ? unchecked(to.Counters.Occupancy - from.Counters.Occupancy) / 1e6 / time
            : null;

    /// <summary>A latency that the given part of the intervals' requests stayed under, in milliseconds.</summary>
    public static double Percentile(
        IEnumerable<FlowInterval> intervals,
        Func<FlowSample, TimeSample> histogram,
        double part
    )
    {
        double[] bins =
        [
            .. Enumerable
                .Range(0, TimeSample.MostBins)
                .Select(bin => intervals.Sum(interval => interval.Bin(histogram, bin))),
        ];
        double left = bins.Sum() * part;
        for (int bin = 0; bin < bins.Length && left > 0; left -= bins[bin++])
        {
            if (left <= bins[bin])
            {
                return (
                        LowerEdgeMicroseconds(bin)
                        + ((LowerEdgeMicroseconds(bin + 1) - LowerEdgeMicroseconds(bin)) * left / bins[bin])
                    ) / 1000;
            }
        }

        return 0;
    }

    public double Count(Func<FlowSample, ulong> counter) => Rise(counter(from.Counters), counter(to.Counters));

    public double PerSecond(Func<FlowSample, ulong> counter) => Count(counter) / Seconds;

    private static double Rise(ulong before, ulong after) => after - Math.Min(before, after);

    // The bins of drivers/core/src/histogram.h.
    private static double LowerEdgeMicroseconds(int bin) =>
        bin < 4 ? bin : (2 + (bin % 2)) * Math.Pow(2, (bin / 2) - 1);

    private double Part(double nanoseconds) => Math.Min(1, nanoseconds / Seconds / 1e9);

    private double Bin(Func<FlowSample, TimeSample> histogram, int bin) =>
        unchecked(
            histogram(to.Counters).Bins.ElementAtOrDefault(bin) - histogram(from.Counters).Bins.ElementAtOrDefault(bin)
        );
}
