using CsCheck;
using IOFlow.Controller.Store;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

[assembly: CollectionBehavior(DisableTestParallelization = true)]

namespace IOFlow.Tests;

internal static class Sample
{
    public const string EveryKey = """
        version: 1
        normalization: 16 KB
        spare: by-min
        shares:
          X: { path: '\\fs1\vms', capacity: [400 MB/s, 50000 IOPS] }
        vms:
          sql1: { uid: 2001 }
          sql2: { id: 5D9E9825-1973-4B27-9AF1-BA77940A4066 }
        policies:
          - name: sql-log
            id: 11111111-2222-3333-4444-555555555555
            match: { vms: [sql1, sql2], disks: [log.vhdx], operations: [write], shares: [X] }
            max: 4000 IOPS
            priority: high
          - name: Büro
            match:
              - { vms: [VM1..3, "test-*"] }
              - { files: ['backup\**\*.bak'] }
            min: 10 MB/s
            max: [5000 IOPS, 1 Gbps]
            weight: 200
        caps:
          - { match: { vms: [web-7] }, max: 100 IOPS, expires: 2027-01-04T08:00:00Z }

        """;

    public static readonly DateTimeOffset Now = new(2027, 1, 1, 0, 0, 0, TimeSpan.Zero);

    /// <summary>Its SID is S-1-5-83-1-N-0-0-0.</summary>
    public static Guid VmId(int number) => new(number, 0, 0, new byte[8]);

    public static PolicySet Valid(string text)
    {
        PolicyFile file = PolicyFile.Read(text);
        Assert.Empty(file.Problems.Where(problem => !problem.IsWarning).Select(problem => problem.Message));
        return file.Policies!;
    }

    /// <summary>As the controller would store these lines after "version: 1".</summary>
    public static PolicySet Applied(string lines, PolicySet? running = null) =>
        Revision.Of(running ?? PolicySet.Empty, Valid($"version: 1\n{lines}"), Now, Guid.NewGuid).Policies;

    /// <summary>From the lines after "version: 1".</summary>
    public static Topology Topology(string lines)
    {
        TopologyFile file = TopologyFile.Read($"version: 1\n{lines}");
        Assert.Empty(file.Problems);
        return file.Topology!;
    }

    /// <summary>The same cases on every run.</summary>
    public static void ForAll<T>(Gen<T> cases, Action<T> check, int count = 300)
    {
        PCG random = new(1, 1);
        for (int i = 0; i < count; i++)
        {
            check(cases.Generate(random, null, out _));
        }
    }

    public static ControllerStore StoreIn(DirectoryInfo folder) =>
        new(DatabaseLocation.Of(folder.FullName, postgres: null));
}
