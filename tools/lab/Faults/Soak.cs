using System.Diagnostics;
using IOFlow.Protocol.Admin;

namespace IOFlow.Lab.Faults;

/// <param name="Failover">From its beginning until a new change was on every stage; null if it deposed no one.</param>
/// <param name="Recovery">From its end until a new change was on every stage.</param>
/// <param name="Megabytes">Resident, of each process that is never killed.</param>
public sealed record Episode(
    string Fault,
    DateTimeOffset Began,
    TimeSpan? Failover,
    TimeSpan Recovery,
    double[] Megabytes
);

/// <summary>Faults, one after another, in a cluster under verified load, while an administrator changes the policies.</summary>
public sealed class Soak
{
    /// <summary>Of vm1 and vm2 together, on two hosts.</summary>
    public const int SharedCeiling = 600;

    /// <summary>Of vm3, on the second host.</summary>
    public const int LoneCeiling = 300;

    private readonly Dictionary<uint, string> _acknowledged = [];
    private readonly Deployment _lab;
    private readonly Cluster _cluster;
    private int _changes;
    private int _overwritten;

    private Soak(Deployment lab, Cluster cluster) => (_lab, _cluster) = (lab, cluster);

    public static string[] Survivors { get; } = ["a controller", "a slave", "a stage"];

    public List<Episode> Episodes { get; } = [];

    public VerifiedLoad Load { get; private set; } = null!;

    public DateTimeOffset Ended { get; private set; }

    public int Acknowledged => _acknowledged.Count + _overwritten;

    /// <summary>Of the acknowledged changes, those that the history does not have as their generation.</summary>
    public int Lost { get; private set; }

    public double ForcedReleases { get; private set; }

    /// <summary>The seed fixes the faults and their lengths. Each kind comes once before any comes again.</summary>
    public static async Task<Soak> RunAsync(Deployment lab, int faults, int seed, Action<Episode> progress)
    {
        Soak soak = new(lab, await Cluster.StartAsync(lab, await lab.RamDiskAsync("disk", disks: 3)));
        await soak.ChangeEverywhereAsync();
        soak.Load = new VerifiedLoad(lab, lab.PathOf("host1"), lab.PathOf("host2"), lab.PathOf("host2"));
        await Task.Delay(TimeSpan.FromSeconds(2));
        Random random = new(seed);
        int[] kinds = [.. Enumerable.Range(0, Fault.Kinds)];
        for (int count = 0; count < faults; count++)
        {
            if (count % kinds.Length == 0)
            {
                random.Shuffle(kinds);
            }

            // One in fifty lasts until the slaves have put their slices to rest.
            TimeSpan length = TimeSpan.FromSeconds(count % 50 == 49 ? 12 : 2.5 * Math.Pow(random.NextDouble(), 3));
            soak.Episodes.Add(
                await soak.SufferAsync(
                    Fault.Of(kinds[count % kinds.Length], soak._cluster, await soak._cluster.ActiveAsync(), random),
                    length
                )
            );
            progress(soak.Episodes[^1]);
        }

        await soak.FinishAsync();
        return soak;
    }

    private static double MegabytesOf(int processId)
    {
        using Process process = Process.GetProcessById(processId);
        return process.WorkingSet64 / (double)(1 << 20);
    }

    private async Task<Episode> SufferAsync(Fault fault, TimeSpan length)
    {
        DateTimeOffset began = DateTimeOffset.UtcNow;
        Task lasting = Task.Delay(length);

        // This change races the fault.
        Task<bool> racing = ChangeAsync("100ms");
        await Task.Delay(_changes % 8 * 15);
        Stopwatch clock = Stopwatch.StartNew();
        await fault.Begin();
        TimeSpan? failover = null;
        if (fault.Deposes)
        {
            await ChangeEverywhereAsync(fault.Name);
            failover = clock.Elapsed;
        }
        else if (!fault.StopsChanges)
        {
            await ChangeAsync("100ms");
        }

        await lasting;
        await fault.End();
        clock.Restart();
        await ChangeEverywhereAsync(fault.Name);
        TimeSpan recovery = clock.Elapsed;
        await Task.WhenAll([
            racing,
            .. _cluster.Controllers.Concat(_cluster.Slaves).Select(machine => machine.Starting),
        ]);
        int[] survivors =
        [
            _cluster.Controllers[1].Service.Id,
            _cluster.Slaves[2].Service.Id,
            _lab.StageProcesses()[_lab.PathOf("host2")],
        ];
        return new Episode(fault.Name, began, failover, recovery, [.. survivors.Select(MegabytesOf)]);
    }

    private async Task ChangeEverywhereAsync(string after = "the start")
    {
        try
        {
            await _lab.UntilAsync(() => ChangeAsync("3s"));
        }
        catch (TimeoutException error)
        {
            IEnumerable<string> logs = _cluster
                .Controllers.Concat(_cluster.Slaves)
                .Select(each => $"{each.Name}:\n{string.Join('\n', each.Service.Errors.Split('\n').TakeLast(10))}");
            throw new TimeoutException(
                $"no recovery after '{after}'\n{await _cluster.StatusAsync()}\n{string.Join('\n', logs)}",
                error
            );
        }
    }

    /// <summary>Returns whether it is on every stage.</summary>
    private async Task<bool> ChangeAsync(string timeout)
    {
        int number = Interlocked.Increment(ref _changes);
        string marker = $"change-{number}";
        string file = _lab.Write(
            $"{marker}.yaml",
            Deployment.Policy(
                $$"""
                policies:
                  - { name: shared, match: { vms: [vm1, vm2] }, max: {{SharedCeiling}} IOPS }
                  - { name: lone, match: { vms: [vm3] }, max: {{LoneCeiling}} IOPS }
                  - { name: {{marker}}, match: { vms: [vm9] }, max: {{number}} IOPS }
                """
            )
        );
        Child apply = _cluster.IOFlow("apply", file, "--json", "--timeout", timeout);
        if (await apply.Exited is 0 or 3)
        {
            lock (_acknowledged)
            {
                _overwritten += _acknowledged.TryAdd(ApplyReply.Parser.ParseJson(apply.Output).Generation, marker)
                    ? 0
                    : 1;
            }
        }

        return await apply.Exited == 0;
    }

    private async Task FinishAsync()
    {
        Ended = DateTimeOffset.UtcNow;
        ListFlowsReply flows = ListFlowsReply.Parser.ParseJson(await _cluster.IOFlow("flows", "--json").SucceedAsync());
        ForcedReleases = flows.Flows.SelectMany(flow => flow.Stages).Sum(stage => stage.ForcedReleases);
        await Load.StopAsync();
        ListHistoryReply history = ListHistoryReply.Parser.ParseJson(
            await _cluster.IOFlow("history", "--limit", "0", "--json").SucceedAsync()
        );
        Dictionary<uint, HistoryEntry> stored = history
            .Entries.DistinctBy(entry => entry.Generation)
            .ToDictionary(entry => entry.Generation);
        Lost =
            _overwritten
            + _acknowledged.Count(change =>
                stored
                    .GetValueOrDefault(change.Key)
                    ?.Changes.Any(line => line.StartsWith($"+ policy {change.Value} ", StringComparison.Ordinal))
                != true
            );
    }
}
