using System.Diagnostics;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;

namespace IOFlow.Bench;

/// <summary>
/// The controller's own round, in this process, on made-up reports. Each of 100 tenants has one ceiling and a busy flow on
/// every host, whose demand changes from round to round; so every flow gets a slice.
/// </summary>
internal static class RoundExperiments
{
    private const int Tenants = 100;

    public static async IAsyncEnumerable<Figure> RunAsync()
    {
        // The small fleet goes first, so that it has the heap to itself.
        Times[][] rounds =
        [
            (await Runs.InTurnAsync(60, Fleet(hosts: 100)))[0][^11..],
            (await Runs.InTurnAsync(16, Fleet(hosts: 1000)))[0][^11..],
        ];
        double[][] runs = [.. rounds.Select(each => each.Select(round => round.Ms).ToArray())];
        yield return Figure.Median("One round on made-up reports: 10,000 flows on 100 hosts", runs[0], "ms");
        yield return Figure.Median("  100,000 flows on 1,000 hosts", runs[1], "ms").AtMost(100);
        yield return Figure.Median("  against the first", runs[1].Over(runs[0]), "times").AtMost(12);
        yield return Figure.Median(
            "  the larger, without the garbage collector's pauses",
            rounds[1].Select(round => round.Ms - round.CollectingMs),
            "ms"
        );
        yield return Figure.Median(
            "  besides that, taking in its reports",
            rounds[1].Select(round => round.ReportsMs),
            "ms"
        );
    }

    /// <summary>A policy for each tenant's folder.</summary>
    public static string Policies(int tenants, int iops) =>
        $"version: 1\npolicies:\n{string.Concat(Enumerable.Range(0, tenants).Select(tenant => $"- {{name: t{tenant}, match: {{files: ['t{tenant}/**']}}, max: {iops} IOPS}}\n"))}";

    /// <summary>Returns what gives every stage a report, runs a round, and times the round.</summary>
    private static Func<Task<Times>> Fleet(int hosts)
    {
        DateTimeOffset wallClock = DateTimeOffset.UtcNow;
        Fleet fleet = new(
            1,
            1,
            Revision
                .Of(PolicySet.Empty, PolicyFile.Read(Policies(Tenants, 400 * hosts)).Policies!, wallClock, Guid.NewGuid)
                .Policies
        );
        List<(int Host, Batch Batch)> sent = [];
        TimeSpan now = TimeSpan.Zero;
        Stage[] stages =
        [
            .. Enumerable
                .Range(0, hosts)
                .Select(host =>
                    fleet.Register(
                        new()
                        {
                            Host = $"hv{host}",
                            Stage = "client",
                            Role = Role.Client,
                            Devices = { new Device { Share = "X" } },
                        },
                        batch => sent.Add((host, batch)),
                        now
                    )
                ),
        ];
        ulong[] queues = [.. fleet.CurrentPlan(wallClock).PoliciesByQueue.Keys];
        ulong[,] requests = new ulong[hosts, Tenants];
        Random random = new(1);
        FlowCounters Flow(int host, int tenant) =>
            new()
            {
                Id = (ulong)tenant + 1,
                Queue = queues[tenant],
                Vm = $"uid:{(host * Tenants) + tenant}",
                Reads = requests[host, tenant] += (ulong)random.Next(100, 900),
                NormalizedIos = requests[host, tenant],
                Bytes = 8192 * requests[host, tenant],
                DeviceNs = 50_000 * requests[host, tenant],
                BucketWaitNs = { [queues[tenant]] = 0 },
            };
        void Acknowledge()
        {
            sent.ForEach(each => stages[each.Host].Take(new Acknowledgement { Sequence = each.Batch.Sequence }, now));
            sent.Clear();
        }

        return () =>
        {
            now += Round.Period;
            Stopwatch reports = new();
            for (int host = 0; host < hosts; host++)
            {
                Report report = new()
                {
                    TimeNs = (ulong)now.TotalNanoseconds,
                    Flows = { Enumerable.Range(0, Tenants).Select(tenant => Flow(host, tenant)) },
                };
                reports.Start();
                stages[host].Take(report, now);
                reports.Stop();
            }

            (TimeSpan taken, TimeSpan collecting) = (default, default);
            T Timed<T>(Func<T> half)
            {
                (long began, TimeSpan paused) = (Stopwatch.GetTimestamp(), GC.GetTotalPauseDuration());
                T result = half();
                (taken, collecting) = (
                    taken + Stopwatch.GetElapsedTime(began),
                    collecting + GC.GetTotalPauseDuration() - paused
                );
                return result;
            }

            Round round = Timed(() => new Round(fleet, wallClock, now));
            Acknowledge();
            Timed(() => round.Finish(now));
            bool divided = sent.Count == hosts;
            Acknowledge();
            return Task.FromResult(
                divided
                    ? new Times(
                        taken.TotalMilliseconds,
                        collecting.TotalMilliseconds,
                        reports.Elapsed.TotalMilliseconds
                    )
                    : throw new InvalidOperationException("a stage got no slices")
            );
        };
    }

    private sealed record Times(double Ms, double CollectingMs, double ReportsMs);
}
