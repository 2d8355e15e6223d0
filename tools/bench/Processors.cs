using System.Diagnostics;
using System.Numerics;
using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>Masks of the processors that the benchmarks may use.</summary>
internal static class Processors
{
    public static long All { get; } = Process.GetCurrentProcess().ProcessorAffinity;

    public static long Last => 1L << BitOperations.Log2((ulong)All);

    public static (double Stolen, double All) Ticks()
    {
        double[] ticks =
        [
            .. File.ReadLines("/proc/stat")
                .First()
                .Split(' ', StringSplitOptions.RemoveEmptyEntries)[1..9]
                .Select(Runs.Number),
        ];
        return (ticks[7], ticks.Sum());
    }

    /// <summary>What the process starts from then on inherits the mask.</summary>
    public static Task PinAsync(this Deployment lab, int processId, long mask) =>
        lab.RunAsync("taskset", "--all-tasks", "--pid", $"{mask:x}", $"{processId}");
}
