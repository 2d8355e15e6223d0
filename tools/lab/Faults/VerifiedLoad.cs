using System.Globalization;
using System.Text.Json;

namespace IOFlow.Lab.Faults;

/// <summary>VMs that write their disks, read back and verify what they wrote, and log each request.</summary>
public sealed class VerifiedLoad
{
    private readonly Deployment _lab;
    private readonly Child _fio;
    private (long EndMs, double Ms)[][] _requests = [];

    /// <param name="folders">Those of vm1, vm2 and so on.</param>
    public VerifiedLoad(Deployment lab, params string[] folders)
    {
        string logs = lab.Folder("logs", disks: 0);
        (_lab, Vms) = (lab, folders.Length);
        _fio = lab.StartFio([
            .. folders.Select(
                (folder, vm) =>
                    new FioJob(
                        vm + 1,
                        folder,
                        8,
                        "runtime=0 time_based=0 loops=1000000 rw=randwrite verify=crc32c verify_backlog=64 verify_fatal=1 verify_state_save=0 "
                            + $"write_lat_log={logs}/vm{vm + 1} per_job_logs=0 log_unix_epoch=1 log_entries=1000000"
                    )
            ),
        ]);
    }

    public int Vms { get; }

    public double VerifiedBlocks { get; private set; }

    public double LongestMs => _requests.SelectMany(vm => vm).Max(request => request.Ms);

    /// <summary>Throws if any IO has failed, or any block was wrong.</summary>
    public async Task StopAsync()
    {
        bool endedEarly = _fio.Exited.IsCompleted;
        await _fio.StopAsync(Signal.Interrupt);
        using JsonDocument report = JsonDocument.Parse(_fio.Output[_fio.Output.IndexOf('{')..]);
        JsonElement[] jobs = [.. report.RootElement.GetProperty("jobs").EnumerateArray()];
        if (endedEarly || jobs.Any(job => job.GetProperty("error").GetInt32() != 0))
        {
            throw new InvalidOperationException($"fio has failed: {_fio.Errors}");
        }

        VerifiedBlocks = jobs.Sum(job => job.GetProperty("read").GetProperty("total_ios").GetDouble());
        _requests =
        [
            .. Enumerable
                .Range(1, Vms)
                .Select(vm =>
                    File.ReadLines(_lab.PathOf($"logs/vm{vm}_lat.log"))
                        .Select(line => line.Split(',', 3))
                        .Select(cells =>
                            (
                                long.Parse(cells[0], CultureInfo.InvariantCulture),
                                double.Parse(cells[1], CultureInfo.InvariantCulture) / 1e6
                            )
                        )
                        .ToArray()
                ),
        ];
    }

    /// <summary>The rate of some VMs together over each span of this length, one every 100 ms, with the span's end.</summary>
    public (DateTimeOffset End, double Iops)[] Rates(int[] vms, DateTimeOffset from, DateTimeOffset to, int seconds)
    {
        const int StepMs = 100;
        (long start, int steps) = (from.ToUnixTimeMilliseconds(), seconds * 1000 / StepMs);
        int[] counts = new int[(int)(to - from).TotalMilliseconds / StepMs];
        foreach (
            long step in vms.SelectMany(vm => _requests[vm - 1])
                .Where(request => request.EndMs >= start)
                .Select(request => (request.EndMs - start) / StepMs)
                .Where(step => step < counts.Length)
        )
        {
            counts[step]++;
        }

        return
        [
            .. Enumerable
                .Range(steps, counts.Length - steps + 1)
                .Select(end =>
                    (from.AddMilliseconds(end * StepMs), counts[(end - steps)..end].Sum() / (double)seconds)
                ),
        ];
    }
}
