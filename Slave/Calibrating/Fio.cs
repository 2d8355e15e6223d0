using System.Text.Json;

namespace IOFlow.Slave.Calibrating;

public sealed class Fio() : LoadTool("fio")
{
    // The file goes by its bare name, since fio splits a path at colons. A ramp would understate a slow device,
    // since fio then leaves out the requests in flight at its end.
    public override IEnumerable<string> Arguments(Load load, FileInfo file, TimeSpan duration) =>
        [
            "--name=calibrate",
            "--output-format=json",
            "--thread",
            "--ioengine=libaio",
            "--direct=1",
            "--allow_file_create=0",
            "--randrepeat=0",
            "--time_based",
            $"--filename={file.Name}",
            $"--rw={(load.Sequential ? "" : "rand")}{(load.Write ? "write" : "read")}",
            $"--bs={load.Size}",
            $"--iodepth={load.Depth}",
            $"--runtime={(long)duration.TotalMilliseconds}ms",
        ];

    // Notes can come before the report.
    protected override (double Iops, double LatencyMs) Parse(string output)
    {
        using JsonDocument report = JsonDocument.Parse(output[Math.Max(0, output.IndexOf('{'))..]);
        JsonElement job = report.RootElement.GetProperty("jobs")[0];
        JsonElement done = new[] { job.GetProperty("read"), job.GetProperty("write") }.MaxBy(direction =>
            direction.GetProperty("iops").GetDouble()
        );
        return (done.GetProperty("iops").GetDouble(), done.GetProperty("lat_ns").GetProperty("mean").GetDouble() / 1e6);
    }
}
