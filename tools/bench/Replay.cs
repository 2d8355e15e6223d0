using System.Diagnostics;
using IOFlow.Simulator.Language;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Bench;

/// <summary>
/// Issues requests at given times. Latency counts from when a request was due, so it includes the wait for one of the
/// threads; fio's would leave out the backlog that a ceiling builds up.
/// </summary>
internal static class Replay
{
    private const int Threads = 64;

    /// <summary>Offsets wrap at the file's end.</summary>
    public static async Task<double> P99MsAsync(string path, IReadOnlyList<TraceRecord> requests)
    {
        using SafeFileHandle file = File.OpenHandle(path, FileMode.Open, FileAccess.ReadWrite);
        long length = RandomAccess.GetLength(file);
        double[] latencies = new double[requests.Count];
        int taken = -1;
        Stopwatch clock = Stopwatch.StartNew();
        void Work()
        {
            byte[] buffer = new byte[requests.Max(request => request.Access.Size)];
            for (int next; (next = Interlocked.Increment(ref taken)) < requests.Count;)
            {
                (long offset, int size, bool isWrite) = requests[next].Access;
                double dueMs = requests[next].TimeNs / 1e6;
                Thread.Sleep((int)Math.Ceiling(Math.Max(0, dueMs - clock.Elapsed.TotalMilliseconds)));
                if (isWrite)
                {
                    RandomAccess.Write(file, buffer.AsSpan(0, size), offset % (length - size));
                }
                else
                {
                    RandomAccess.Read(file, buffer.AsSpan(0, size), offset % (length - size));
                }

                latencies[next] = clock.Elapsed.TotalMilliseconds - dueMs;
            }
        }

        await Task.WhenAll(
            Enumerable.Range(0, Threads).Select(_ => Task.Factory.StartNew(Work, TaskCreationOptions.LongRunning))
        );
        return latencies.Order().ElementAt((int)(0.99 * latencies.Length));
    }
}
