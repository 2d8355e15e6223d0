using System.Diagnostics;
using System.Globalization;
using System.Runtime.Versioning;
using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

[assembly: SupportedOSPlatform("linux")]

namespace IOFlow.Lab;

/// <summary>
/// Real IOFlow processes and mounts under one scratch folder, for the demo, the benchmarks and the tests.
/// Disposing of it leaves nothing running, mounted or on disk.
/// </summary>
public sealed class Deployment : IAsyncDisposable
{
    private const UnixFileMode Everyone = (UnixFileMode)0b111_111_111;
    private const UnixFileMode Passable = (UnixFileMode)0b111_101_101;

    private readonly List<Child> _children = [];
    private readonly List<GrpcChannel> _channels = [];
    private readonly CancellationToken _cancellation;

    /// <param name="cancellation">Ends the wait for any process, so that the caller can dispose of the deployment.</param>
    public Deployment(CancellationToken cancellation)
    {
        // /var/tmp is on disk even where /tmp is in memory.
        Root = Directory.CreateDirectory($"/var/tmp/ioflow-lab-{Guid.NewGuid():N}"[..28]).FullName;
        File.SetUnixFileMode(Root, Passable);
        _cancellation = cancellation;
    }

    /// <summary>For what must happen, however busy the machine is. Only a failure waits it out.</summary>
    public static TimeSpan Patience { get; } = TimeSpan.FromMinutes(2);

    /// <summary>Where ./build.sh build leaves the programs.</summary>
    public static string Programs { get; } =
        Path.GetFullPath(
            Path.Combine(
                AppContext.BaseDirectory[..AppContext.BaseDirectory.LastIndexOf("artifacts", StringComparison.Ordinal)],
                "artifacts/bin"
            )
        );

    /// <summary>Why stages cannot run on this machine, or null.</summary>
    public static string? Obstacle =>
        !OperatingSystem.IsLinux() ? "FUSE stages run on Linux only"
        : !Environment.IsPrivilegedProcess ? "mounting a stage needs root"
        : !File.Exists("/dev/fuse") ? "this machine has no /dev/fuse"
        : null;

    public string Root { get; }

    public string State => PathOf("state");

    public Uri Controller { get; private set; } = ControllerAddress.OnLoopback(0);

    public ControllerAccess Access => new([Controller], []);

    /// <summary>An administrator's, which also lets slaves join.</summary>
    public string Token => ControllerAccess.TokenIn(State);

    public Administration.AdministrationClient Admin => new(_channels[^1]);

    /// <summary>The declarations of VMs vm1 to vm9, with uids 2001 to 2009, and then the given lines.</summary>
    public static string Policy(string lines) =>
        $"version: 1\nvms: {{{string.Join(", ", Enumerable.Range(1, 9).Select(vm => $"vm{vm}: {{uid: {2000 + vm}}}"))}}}\n{lines}\n";

    public string PathOf(string name) => Path.Combine(Root, name);

    public string Write(string name, string text)
    {
        File.WriteAllText(PathOf(name), text);
        return PathOf(name);
    }

    /// <summary>A folder on this machine's disk, with written files disk0.vhdx, disk1.vhdx and so on.</summary>
    public string Folder(string name, int disks = 4, int megabytes = 16)
    {
        File.SetUnixFileMode(Directory.CreateDirectory(PathOf(name)).FullName, Everyone);
        byte[] content = new byte[megabytes << 20];
        Random.Shared.NextBytes(content);
        for (int disk = 0; disk < disks; disk++)
        {
            using FileStream file = File.Create(PathOf($"{name}/disk{disk}.vhdx"));
            file.Write(content);
            file.Flush(flushToDisk: true);
            File.SetUnixFileMode(file.SafeFileHandle, Everyone);
        }

        return PathOf(name);
    }

    /// <summary>The same in memory. The machine's disk can stall for tenths of a second when anything syncs it.</summary>
    public async Task<string> RamDiskAsync(string name, int disks = 4, int megabytes = 16)
    {
        await RunAsync("mount", "-t", "tmpfs", name, Folder(name, disks: 0));
        return Folder(name, disks, megabytes);
    }

    /// <summary>An emulated first-come, first-served disk with the same file names.</summary>
    public async Task<string> SlowDiskAsync(string name, double iops, double megabytesPerSecond)
    {
        string mount = Directory.CreateDirectory(PathOf(name)).FullName;
        Child disk = Start(
            Path.Combine(Programs, "ioflow-slow-disk"),
            mount,
            $"{iops}",
            $"{megabytesPerSecond * (1 << 20)}"
        );
        await UntilAsync(disk, () => File.Exists($"{mount}/disk0.vhdx"));
        return mount;
    }

    public Child Start(string program, params string[] arguments)
    {
        _cancellation.ThrowIfCancellationRequested();
        Child child = new(program, arguments, Root);
        lock (_children)
        {
            _children.Add(child);
        }

        return child;
    }

    public Child IOFlow(params string[] arguments) => Start(Path.Combine(Programs, "ioflow"), arguments);

    public Task<string> RunAsync(string program, params string[] arguments) =>
        Start(program, arguments).SucceedAsync().WaitAsync(_cancellation);

    /// <summary>ioflow up, with share X mounted at "up".</summary>
    public Task<Child> UpAsync(string policy, string backing, params string[] options) =>
        StartControllerAsync([
            "up",
            "--policy",
            Write("policy.yaml", policy),
            "--share",
            $"X={backing}:{PathOf("up")}",
            .. options,
        ]);

    /// <summary>A second controller takes the first one's port.</summary>
    public Task<Child> ControllerAsync() => StartControllerAsync("controller");

    /// <summary>A slave whose one stage is mounted at a folder named after the host.</summary>
    public async Task<Child> SlaveAsync(
        string host,
        string role,
        string backing,
        string share = "X",
        params string[] options
    )
    {
        Child slave = IOFlow([.. SlaveArguments(host, role, backing, share), .. options]);
        await ReadyAsync(slave);
        return slave;
    }

    public string[] SlaveArguments(string host, string role, string backing, string share) =>
        [
            "slave",
            "--host",
            host,
            "--role",
            role,
            "--share",
            $"{share}={backing}:{PathOf(host)}",
            "--state",
            PathOf($"{host}-state"),
            "--controller",
            $"{Controller}",
            "--join",
            Token,
        ];

    /// <summary>A controller, a server stage at "server", and client stages at "host1" and "host2", each with its slave.</summary>
    public async Task<(Child Controller, Child[] Slaves)> TwoHostsAsync(string backing)
    {
        Child controller = await ControllerAsync();
        Child server = await SlaveAsync("server", "server", backing);
        Child[] hosts = await Task.WhenAll(
            SlaveAsync("host1", "client", PathOf("server")),
            SlaveAsync("host2", "client", PathOf("server"))
        );
        await StagesAsync(3);
        return (controller, [server, .. hosts]);
    }

    /// <summary>Waits until this many stages are connected and up to date.</summary>
    public async Task StagesAsync(int count)
    {
        IList<StageStatus> stages = [];
        try
        {
            await UntilAsync(async () =>
                (stages = (await Admin.GetStatusAsync(new())).Stages).Count(stage => stage.Status == Statuses.Ok)
                == count
            );
        }
        catch (TimeoutException error)
        {
            throw new TimeoutException(
                $"{count} stages did not become Ok: {stages}\n{string.Concat(_children.Select(child => child.Errors))}",
                error
            );
        }
    }

    public async Task ApplyAsync(string policy)
    {
        ApplyReply reply = await Admin.ApplyAsync(
            new ApplyRequest { Document = policy, TimeoutMs = 20_000 },
            cancellationToken: _cancellation
        );
        if (!reply.Accepted || reply.Pending.Count > 0)
        {
            throw new InvalidOperationException($"the policy is not in force: {reply}");
        }
    }

    public async Task<IList<Flow>> FlowsAsync() => (await Admin.ListFlowsAsync(new ListFlowsRequest())).Flows;

    /// <summary>All that is kept, up to the year 2100.</summary>
    public async Task<ListUsageReply> UsageAsync() =>
        await Admin.ListUsageAsync(new ListUsageRequest { ToUnixSeconds = 4_102_444_800 });

    public async Task<double> ForcedReleasesAsync() =>
        (await FlowsAsync()).SelectMany(flow => flow.Stages).Sum(stage => stage.ForcedReleases);

    /// <summary>The stage processes whose mounts are in this deployment, by mount point.</summary>
    public Dictionary<string, int> StageProcesses() =>
        Process
            .GetProcessesByName("ioflow-fuse")
            .Select(process =>
                (
                    process.Id,
                    Mount: CommandLine(process.Id).SkipWhile(word => word != "--mount").ElementAtOrDefault(1) ?? ""
                )
            )
            .Where(stage => stage.Mount.StartsWith($"{Root}/", StringComparison.Ordinal))
            .ToDictionary(stage => stage.Mount, stage => stage.Id);

    /// <param name="type">How the name of their file system begins.</param>
    public List<string> Mounts(string type = "fuse") =>
        [
            .. File.ReadLines("/proc/self/mounts")
                .Select(line => line.Split(' '))
                .Where(fields => fields[2].StartsWith(type, StringComparison.Ordinal))
                .Select(fields => fields[1])
                .Where(mount => mount.StartsWith($"{Root}/", StringComparison.Ordinal)),
        ];

    public async Task UntilAsync(Func<Task<bool>> condition)
    {
        Stopwatch waited = Stopwatch.StartNew();
        while (!await condition())
        {
            await Task.Delay(
                waited.Elapsed < Patience ? 20 : throw new TimeoutException($"it did not happen within {Patience}"),
                _cancellation
            );
        }
    }

    public async ValueTask DisposeAsync()
    {
        _channels.ForEach(channel => channel.Dispose());
        foreach (Child child in Enumerable.Reverse(_children))
        {
            await ((Task)child.StopAsync().WaitAsync(TimeSpan.FromSeconds(15))).ConfigureAwait(
                ConfigureAwaitOptions.SuppressThrowing
            );
            child.Send(Signal.Kill);
        }

        // Stages outlive a slave that was killed.
        StageProcesses().Values.ToList().ForEach(stage => Child.Send(stage, Signal.Terminate));
        for (int waits = 0; StageProcesses().Count > 0 && waits < 500; waits++)
        {
            await Task.Delay(20);
        }

        foreach (string mount in Mounts(type: ""))
        {
            using Child unmount = new("umount", ["--lazy", mount]);
            await unmount.Exited;
        }

        _children.ForEach(child => child.Dispose());
        Directory.Delete(Root, recursive: true);
    }

    public Task ReadyAsync(Child child) =>
        UntilAsync(child, () => child.Output.Contains("ready", StringComparison.Ordinal));

    internal Task UntilAsync(Child child, Func<bool> condition) =>
        UntilAsync(() =>
            Task.FromResult(
                condition()
                    || (
                        child.Exited.IsCompleted
                            ? throw new InvalidOperationException($"a process ended at its start: {child.Errors}")
                            : false
                    )
            )
        );

    private static string[] CommandLine(int processId)
    {
        try
        {
            return File.ReadAllText($"/proc/{processId}/cmdline").Split('\0');
        }
        catch (IOException)
        {
            return [];
        }
    }

    private async Task<Child> StartControllerAsync(params string[] arguments)
    {
        Child controller = IOFlow([
            .. arguments,
            "--state",
            State,
            "--port",
            Controller.Port.ToString(CultureInfo.InvariantCulture),
        ]);
        await ReadyAsync(controller);
        Controller = ControllerAccess.In(State).Addresses[0];
        _channels.Add(Access.Connect(Controller, Token));
        return controller;
    }
}
