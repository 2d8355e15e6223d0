using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Scanning;

/// <summary>One stage's alerts: logged at once, and kept until the controller has them. Thread-safe.</summary>
internal sealed class ScanAlerts(string stage, Action onAlert, TimeProvider time, ILogger log)
{
    private const int MostKept = 1000;

    /// <summary>A VM that retries a denied write would otherwise raise one for each attempt.</summary>
    private static readonly TimeSpan Quiet = TimeSpan.FromMinutes(1);

    private readonly List<ScanAlert> _waiting = [];
    private readonly Dictionary<string, long> _raisedAt = [];

    public void Found(string scanner, ScanJob job, string signature)
    {
        if (Raise($"{scanner}\n{job.Vm}\n{job.File}\n{signature}", scanner, job, signature, ""))
        {
            log.LogWarning(
                SlaveEvents.Detection,
                "'{Scanner}' found {Signature} in {File} at {Stage}, on {Occasion} by {Vm}",
                scanner,
                signature,
                job.File,
                stage,
                OccasionOf(job),
                job.Vm
            );
        }
    }

    public void Failed(string scanner, ScanJob job, string error)
    {
        if (Raise($"{scanner}\n{error}", scanner, job, "", error))
        {
            log.LogWarning(
                SlaveEvents.ScanFailed,
                "'{Scanner}' cannot scan {File} at {Stage}: {Error}",
                scanner,
                job.File,
                stage,
                error
            );
        }
    }

    /// <summary>They stay if <paramref name="send"/> fails.</summary>
    public async Task DeliverAsync(Func<Alerts, Task> send)
    {
        Alerts alerts;
        lock (_waiting)
        {
            alerts = new() { Scans = { _waiting } };
        }

        if (alerts.Scans.Count > 0)
        {
            await send(alerts);
            lock (_waiting)
            {
                _waiting.RemoveRange(0, alerts.Scans.Count);
            }
        }
    }

    private static string OccasionOf(ScanJob job) => job.Occasion.ToString().ToLowerInvariant();

    private bool Raise(string key, string scanner, ScanJob job, string signature, string error)
    {
        lock (_waiting)
        {
            if (_raisedAt.TryGetValue(key, out long at) && time.GetElapsedTime(at) < Quiet)
            {
                return false;
            }

            if (_raisedAt.Count == MostKept)
            {
                _raisedAt.Clear();
            }

            _raisedAt[key] = time.GetTimestamp();
            if (_waiting.Count < MostKept)
            {
                _waiting.Add(
                    new ScanAlert
                    {
                        TimeUnixMs = time.GetUtcNow().ToUnixTimeMilliseconds(),
                        Device = job.Device,
                        Vm = job.Vm,
                        Host = job.Host,
                        File = job.File,
                        Scanner = scanner,
                        Occasion = OccasionOf(job),
                        Signature = signature,
                        Error = error,
                    }
                );
            }
        }

        onAlert();
        return true;
    }
}
