using System.Collections.Concurrent;
using System.Diagnostics;
using IOFlow.Lab;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Bench;

/// <summary>Two VMs on two hosts share a ceiling, and one stops. How soon does the other have it all?</summary>
internal static class SpareExperiments
{
    private const int Iops = 4000;
    private const int Threads = 8;

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab)
    {
        await lab.TwoHostsAsync(lab.Folder("disk"));
        await lab.ApplyAsync(
            Deployment.Policy($"policies: [{{name: tenant, match: {{disks: ['*.vhdx']}}, max: {Iops} IOPS}}]")
        );
        double[][] runs = await Runs.InTurnAsync(15, () => TrialAsync(lab));
        yield return Figure.Median("Spare capacity reaches a VM on another host", runs[0], "ms").AtMost(100);
    }

    /// <summary>From the first VM's last completion to when the second has 90% of the ceiling, over both the next 20 and the next 200 ms.</summary>
    private static async Task<double> TrialAsync(Deployment lab)
    {
        (Stopwatch clock, double stopMs) = (Stopwatch.StartNew(), 1000 + (100 * Random.Shared.NextDouble()));
        async Task<double[]> ReadAsync(string path, double untilMs)
        {
            using SafeFileHandle file = File.OpenHandle(lab.PathOf(path));
            ConcurrentQueue<double> completions = [];
            void Read()
            {
                for (byte[] block = new byte[4096]; clock.Elapsed.TotalMilliseconds < untilMs;)
                {
                    RandomAccess.Read(file, block, 0);
                    completions.Enqueue(clock.Elapsed.TotalMilliseconds);
                }
            }

            await Task.WhenAll(
                Enumerable.Range(0, Threads).Select(_ => Task.Factory.StartNew(Read, TaskCreationOptions.LongRunning))
            );
            return [.. completions.Order()];
        }

        double[][] vms = await Task.WhenAll(
            ReadAsync("host1/disk0.vhdx", stopMs),
            ReadAsync("host2/disk1.vhdx", stopMs + 600)
        );
        double[] second = [.. vms[1].Select(ms => ms - vms[0][^1])];
        double Part(double fromMs, double spanMs) =>
            second.Count(ms => ms >= fromMs && ms < fromMs + spanMs) / (Iops * spanMs / 1000);
        return Part(-500, 500) is > 0.4 and < 0.6
            ? second.FirstOrDefault(
                ms => ms >= 0 && Part(ms, 20) >= 0.9 && Part(ms, 200) >= 0.9,
                double.PositiveInfinity
            )
            : throw new InvalidOperationException("the VMs did not have half of the ceiling each");
    }
}
