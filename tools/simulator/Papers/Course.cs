using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Papers;

/// <summary>Reads a phase's course from the time series.</summary>
internal static class Course
{
    /// <summary>For each step of the phase at which a whole window starts, the mean over that window.</summary>
    public static double[] Means(IEnumerable<double> series, PhaseResult phase, int windowMs)
    {
        static int Steps(double seconds) => (int)Math.Round(seconds / Scenario.Step.TotalSeconds);
        double[] values = [.. series.Take(Steps(phase.FromSeconds)..Steps(phase.ToSeconds))];
        int width = Steps(windowMs / 1e3);
        return
        [
            .. Enumerable.Range(0, values.Length - width + 1).Select(start => values.Skip(start).Take(width).Average()),
        ];
    }

    /// <summary>When the windows start to be good and stay so. Infinite if the last is not.</summary>
    public static double SettlingMs(IEnumerable<bool> good)
    {
        List<bool> windows = [.. good];
        return windows[^1]
            ? (windows.LastIndexOf(false) + 1) * Scenario.Step.TotalMilliseconds
            : double.PositiveInfinity;
    }

    public static double[] TotalIops(Result result) => Sum(result.Series.Groups.Select(group => group.Iops));

    public static double[] Sum(IEnumerable<IEnumerable<double>> series) =>
        [.. series.Aggregate((sum, next) => sum.Zip(next, (a, b) => a + b))];

    public static double PercentOff(double measured, double ideal) => Math.Abs((measured / ideal) - 1) * 100;
}
