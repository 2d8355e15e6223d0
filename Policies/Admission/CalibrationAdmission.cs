using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using static System.FormattableString;

namespace IOFlow.Policies.Admission;

/// <summary>Keeps one bad measurement from becoming a device's capacity.</summary>
public static class CalibrationAdmission
{
    private const double MostIops = 5e6;
    private const double MostBytesPerSecond = 50.0 * (1 << 30);

    /// <summary>Why no device can have given this result, or null.</summary>
    public static string? Impossibility(Calibration result)
    {
        if (
            !result.Costs.Select(cost => cost.Size).SequenceEqual(Calibration.Sizes)
            || !result.Curve.Select(point => point.Depth).SequenceEqual(Calibration.Depths)
        )
        {
            return "it does not have every size and depth";
        }

        bool IsTooFast(RequestCost cost) =>
            cost.Kinds().Any(ns => 1e9 / ns > Math.Min(MostIops, MostBytesPerSecond / cost.Size));
        bool BreaksLittlesLaw(DepthResponse point) =>
            !(point.Iops > 0 && point.LatencyMs > 0 && point.Iops * point.LatencyMs / 1000 <= 2 * point.Depth);
        return result.Costs.FirstOrDefault(IsTooFast) is { } fast
                ? Invariant($"requests of {fast.Size >> 10} KB were faster than any device, so a cache answered")
            : result.Curve.FirstOrDefault(BreaksLittlesLaw) is { } odd
                ? Invariant($"{odd.Iops:0} IOPS at {odd.LatencyMs:0.###} ms do not fit a depth of {odd.Depth}")
            : null;
    }

    /// <summary>Why a result that is possible should not be believed, or null.</summary>
    public static string? Doubt(Calibration result, Calibration? last)
    {
        static bool Differ(double a, double b, double times) => Math.Max(a, b) > times * Math.Min(a, b);

        // This load is run twice, early and late.
        double early = 1e9 / result.Costs.Single(cost => cost.Size == Calibration.CurveSize).RandomRead;
        double late = result.Curve.Single(point => point.Depth == Calibration.CostDepth).Iops;
        RequestCost? cheaper = result
            .Costs.Zip(result.Costs.Skip(1))
            .Where(pair =>
                pair.First.Kinds().Zip(pair.Second.Kinds(), (small, large) => small > 2.0 * large).Any(x => x)
            )
            .Select(pair => pair.Second)
            .FirstOrDefault();
        (Rates now, Rates before) = (result.Capacity(0), (last ?? result).Capacity(0));
        return Differ(early, late, 1.5)
                ? Invariant($"the same load gave {early:0} IOPS and then {late:0}; is something else using the device?")
            : cheaper is not null
                ? Invariant($"requests of {cheaper.Size >> 10} KB took less than half as long as smaller ones")
            : Rates.Currencies.Any(currency => Differ(now[currency], before[currency], 3))
                ? $"it gives {now}, and the last one gave {before}"
            : null;
    }
}
