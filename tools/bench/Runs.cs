using System.Diagnostics;
using System.Globalization;
using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>What the experiments that repeat and compare have in common.</summary>
internal static class Runs
{
    /// <summary>Where ./build.sh bench leaves the programs of tools/bench/native.</summary>
    public static string Native(string program) =>
        Path.GetFullPath($"{Deployment.Programs}/../native/bench/bin/{program}");

    public static double Number(string text) => double.Parse(text, CultureInfo.InvariantCulture);

    /// <summary>Runs the contenders in turn, so many times. Returns each one's results.</summary>
    public static async Task<T[][]> InTurnAsync<T>(int times, params Func<Task<T>>[] contenders)
    {
        T[][] results = [.. contenders.Select(_ => new T[times])];
        for (int run = 0; run < times; run++)
        {
            for (int contender = 0; contender < contenders.Length; contender++)
            {
                results[contender][run] = await contenders[contender]();
            }
        }

        return results;
    }

    public static IEnumerable<double> Over(this IEnumerable<double> these, IEnumerable<double> those) =>
        these.Zip(those, (a, b) => a / b);

    public static async Task<double> MillisecondsAsync(Func<Task> work)
    {
        Stopwatch watch = Stopwatch.StartNew();
        await work();
        return watch.Elapsed.TotalMilliseconds;
    }

    public static double ProcessorSeconds(int processId)
    {
        using Process process = Process.GetProcessById(processId);
        return process.TotalProcessorTime.TotalSeconds;
    }

    /// <summary>The sum of some lines of a status file under /proc.</summary>
    public static double Status(string folder, string key) =>
        File.ReadLines($"{folder}/status")
            .Select(line => line.Split([':', '\t', ' '], StringSplitOptions.RemoveEmptyEntries))
            .Where(words => words[0].EndsWith(key, StringComparison.Ordinal))
            .Sum(words => Number(words[1]));
}
