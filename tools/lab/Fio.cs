using System.Text.Json;

namespace IOFlow.Lab;

/// <summary>One VM's load: direct, asynchronous IO on its own disk, as uid 2000 + <paramref name="Vm"/>.</summary>
/// <param name="Options">More fio options, separated by spaces; they override the defaults of random 4 KB reads.</param>
public sealed record FioJob(int Vm, string Folder, int Depth, string Options = "");

/// <summary>From fio's own counts of bytes and time.</summary>
/// <param name="Unevenness">The standard deviation of the rate over each 100 ms, as a part of its mean.</param>
public sealed record FioResult(double Bytes, double Seconds, double P99Ms, double LongestMs, double Unevenness)
{
    public double MegabytesPerSecond => Bytes / Seconds / (1 << 20);

    /// <summary>For a job of 4 KB requests.</summary>
    public double Iops => Bytes / Seconds / 4096;
}

public static class Fio
{
    /// <param name="warmUp">Seconds that run first and are not counted.</param>
    public static async Task<FioResult[]> FioAsync(
        this Deployment lab,
        double seconds,
        double warmUp,
        params FioJob[] jobs
    )
    {
        string output = await lab.RunAsync("fio", Arguments(seconds, warmUp, jobs));
        using JsonDocument report = JsonDocument.Parse(output[output.IndexOf('{')..]);
        return [.. report.RootElement.GetProperty("jobs").EnumerateArray().Select(Read)];
    }

    /// <summary>Load that runs until it is stopped, or for ten minutes.</summary>
    public static Child StartFio(this Deployment lab, params FioJob[] jobs) =>
        lab.Start("fio", Arguments(600, 0, jobs));

    private static string[] Arguments(double seconds, double warmUp, FioJob[] jobs) =>
        [
            "--output-format=json",
            "--ioengine=libaio",
            "--direct=1",
            "--rw=randread",
            "--bs=4k",
            "--size=16m",
            "--allow_file_create=0",
            "--invalidate=0",
            "--time_based",
            $"--runtime={(int)(seconds * 1000)}ms",
            $"--ramp_time={(int)(warmUp * 1000)}ms",
            "--lat_percentiles=1",
            "--iopsavgtime=100",
            .. jobs.SelectMany(job =>
                (string[])
                    [
                        $"--name=vm{job.Vm}",
                        $"--uid={2000 + job.Vm}",
                        $"--filename={job.Folder}/disk{job.Vm - 1}.vhdx",
                        $"--iodepth={job.Depth}",
                        .. job
                            .Options.Split(' ', StringSplitOptions.RemoveEmptyEntries)
                            .Select(option => $"--{option}"),
                    ]
            ),
        ];

    private static FioResult Read(JsonElement job)
    {
        JsonElement[] directions = [job.GetProperty("read"), job.GetProperty("write")];
        JsonElement main = directions.MaxBy(direction => Number(direction, "io_bytes"));
        JsonElement latency = main.GetProperty("lat_ns");
        return new FioResult(
            directions.Sum(direction => Number(direction, "io_bytes")),
            directions.Max(direction => Number(direction, "runtime")) / 1000,
            latency.TryGetProperty("percentile", out JsonElement percentiles)
                ? Number(percentiles, "99.000000") / 1e6
                : double.NaN,
            Number(latency, "max") / 1e6,
            Number(main, "iops_stddev") / Number(main, "iops_mean")
        );
    }

    private static double Number(JsonElement parent, string name) => parent.GetProperty(name).GetDouble();
}
