using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>What a flow did between two reports.</summary>
internal sealed class FlowInterval((FlowCounters Counters, ulong TimeNs) from, (FlowCounters Counters, ulong TimeNs) to)
{
    public double Seconds => Math.Max(1, to.TimeNs - from.TimeNs) / 1e9;

    public double Requests => Count(flow => flow.Reads + flow.Writes + flow.Creates);

    /// <summary>The part of the interval, from 0 to 1, spent waiting for each bucket.</summary>
    public Dictionary<ulong, double> BucketWaits =>
        to.Counters.BucketWaitNs.Keys.ToDictionary(
            bucket => bucket,
            bucket => Part(flow => flow.BucketWaitNs.GetValueOrDefault(bucket))
        );

    public double WindowWait => Part(flow => flow.WindowWaitNs);

    /// <summary>The mean time below, weighted by device time. Null with no requests.</summary>
    public double? WeightedLatencySeconds =>
        Count(flow => flow.DeviceNs) is > 0 and var time
            ? unchecked(to.Counters.Occupancy - from.Counters.Occupancy) / 1e6 / time
            : null;

    /// <summary>A latency that the given part of the intervals' requests stayed under, in milliseconds.</summary>
    public static double Percentile(
        IEnumerable<FlowInterval> intervals,
        Func<FlowCounters, Histogram?> histogram,
        double part
    )
    {
        double[] bins =
        [
            .. Enumerable.Range(0, 52).Select(bin => intervals.Sum(interval => interval.Bin(histogram, bin))),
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

    public double Count(Func<FlowCounters, ulong> counter) =>
        counter(to.Counters) - Math.Min(counter(from.Counters), counter(to.Counters));

    public double PerSecond(Func<FlowCounters, ulong> counter) => Count(counter) / Seconds;

    // The bins of drivers/core/src/histogram.h.
    private static double LowerEdgeMicroseconds(int bin) =>
        bin < 4 ? bin : (2 + (bin % 2)) * Math.Pow(2, (bin / 2) - 1);

    private double Part(Func<FlowCounters, ulong> nanoseconds) => Math.Min(1, PerSecond(nanoseconds) / 1e9);

    private double Bin(Func<FlowCounters, Histogram?> histogram, int bin) =>
        unchecked(
            (histogram(to.Counters)?.Bins.ElementAtOrDefault(bin) ?? 0)
            - (histogram(from.Counters)?.Bins.ElementAtOrDefault(bin) ?? 0)
        );
}
