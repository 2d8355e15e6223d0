using System.Globalization;
using System.Runtime.InteropServices;
using IOFlow.Lab;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using IOFlow.Slave;
using IOFlow.Slave.Minifilter;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
using IOFlow.Tests.EndToEnd;
using IOFlow.Tests.Slave;
using static IOFlow.Tests.Windows.SimulatedMachine;
using Role = IOFlow.Protocol.Control.Role;

namespace IOFlow.Tests.Windows;

/// <summary>
/// The real controller and slaves, and the driver's real sources in three simulated kernels: the hosts HV1, with vm1
/// and vm2, and HV2, with vm3; and the file server FS1, whose disk does 2,000 IOPS. Only WMI's answers are made up.
/// </summary>
[Trait("Lane", "2")]
public sealed class SimulatedFleetTests : LabTest
{
    private const string Shares = @"shares: { X: { path: '\\fs1\vms', capacity: 2000 IOPS } }";
    private const string Backup = "S-1-5-21-9-500";

    private static readonly string Programs = Path.Combine(Deployment.Programs, "../native/address/bin");

    private readonly Dictionary<string, Host> _hosts = [];
    private readonly Dictionary<string, string> _scanners = [];
    private Child _controller = null!;

    static SimulatedFleetTests() =>
        NativeLibrary.SetDllImportResolver(typeof(SlaveService).Assembly, (name, _, _) =>
            name == "fltlib" ? NativeLibrary.Load(Path.Combine(Programs, "libfltlib.so")) : 0
        );

    protected override bool MountsStages => false;

    [Fact]
    public async Task P1_FloorEqualToCeiling_HoldsAloneAndBesideAFlood()
    {
        await StartAsync("{ name: p1, match: { vms: [vm1], shares: [X] }, min: 1200 IOPS, max: 1200 IOPS }");

        Workload vm1 = Run("HV1", 1, depth: 16);
        AssertNear(1200, (await MeasureAsync(vm1))[0].Iops);
        Measured[] both = await MeasureAsync(vm1, Run("HV2", 3, depth: 128));

        AssertNear(1200, both[0].Iops);
        Assert.InRange(both[1].Iops, 200, 920);
        Flow flow = await FlowAsync("vm1", flow => flow.Stages.Count == 2);
        Assert.Equal(("p1", "vm1.vhdx", "X"), (flow.Policy, flow.Disk, flow.Share));
        Assert.Equal(["HV1 client", "FS1 server"], flow.Stages.Select(stage => $"{stage.Host} {stage.Role}"));
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public async Task P2_Floor_HoldsBesideAFloodAndTakesTheSpareWhetherOrNotSmbPassesTags(bool tags)
    {
        await StartAsync("{ name: p2, match: { vms: [vm1] }, min: 1400 IOPS, weight: 1 }", tags);
        Workload vm1 = Run("HV1", 1, depth: 16);
        Workload flood = Run("HV1", 2, depth: 128);

        Measured[] both = await MeasureAsync(vm1, flood);
        flood.Stop();

        AssertNear(1400, both[0].Iops);
        Assert.InRange(both[1].Iops, 200, 690);
        AssertNear(2000, (await MeasureAsync(vm1))[0].Iops);
    }

    [Fact]
    public async Task P3_Route_ScansExactlyTheUntrustedVmsOnceAtTheirHostOrElseAtTheServer()
    {
        Clamd clamd = await ClamdAsync();
        (_scanners["HV1"], _scanners["FS1"]) = (clamd.Unix, clamd.Tcp);
        const string Route = "name: p3, match: { vms: [vm1, vm3], shares: [X] }, route: scanner";
        await StartAsync($"{{ {Route} }}");

        // The server leaves the scan to HV1 a round after HV1 has acknowledged the route.
        await ApplyAsync($"{{ {Route}, per: vm, max: 200 IOPS }}");
        string Infect(string host, int vm) =>
            _hosts[host].Kernel.Run($@"write {Identity.OfVm(Sample.VmId(vm))} \\fs1\vms\tool.exe {Clamd.Marker}");

        Workload[] vms = [Run("HV1", 1, depth: 8), Run("HV1", 2, depth: 1), Run("HV2", 3, depth: 8)];
        Measured[] rates = await MeasureAsync(vms);
        Array.ForEach(vms, vm => vm.Stop());

        AssertNear(200, rates[0].Iops);
        AssertNear(200, rates[2].Iops);
        await FlowAsync("vm1", flow => flow.Stages is [{ Scans: > 150 }, { Scans: 0 }]);
        await FlowAsync("vm2", flow => flow.Stages is [{ Scans: 0, Requests: > 250 }, { Scans: 0 }]);
        await FlowAsync("vm3", flow => flow.Stages is [{ Scans: 0 }, { Scans: > 150 }]);

        // STATUS_VIRUS_INFECTED: for two writes, and then for the opens of what the trusted VM has written.
        Assert.Equal(
            ["c0000906", "c0000906", "0", "c0000906", "c0000906"],
            [Infect("HV1", 1), Infect("HV2", 3), Infect("HV1", 2), Infect("HV1", 1), Infect("HV2", 3)]
        );
        Alert alert = await AlertAsync(alert => alert.Vm == "vm3");
        Assert.Equal(("tool.exe", clamd.Signature, "FS1:server"), (alert.File, alert.Signature, alert.Stage));
    }

    [Fact]
    public async Task P4_HighPriority_WaitsAFractionOfWhatAnOrdinaryVmDid()
    {
        await StartAsync("{ name: p4, match: { vms: [vm1] } }");
        Workload[] vms = [Run("HV1", 1, depth: 1), Run("HV2", 3, depth: 128)];
        Measured[] before = await MeasureAsync(vms);

        await ApplyAsync("{ name: p4, match: { vms: [vm1] }, priority: high }");
        Measured[] after = await MeasureAsync(vms);

        Assert.InRange(after[0].MeanMs, 0, before[0].MeanMs / 4);
        FlowAtStage[] atServer =
        [
            (await FlowAsync("vm1", _ => true)).Stages[^1],
            (await FlowAsync("vm3", _ => true)).Stages[^1],
        ];
        Assert.InRange(atServer[0].HeldMs, 0, atServer[1].HeldMs / 100);
        AssertNear(2000, after.Sum(vm => vm.Iops));
    }

    [Fact]
    public async Task P5_VmsOnTwoHostsAndTwoShares_HaveOneBudget()
    {
        await StartAsync("{ name: p5, match: { vms: [vm1..3], shares: [X, logs] }, min: 900 IOPS, max: 900 IOPS }");
        Workload[] vms = [Run("HV1", 1, depth: 32), Run("HV1", 2, depth: 4, "logs"), Run("HV2", 3, depth: 8)];

        Assert.All(await MeasureAsync(vms), vm => AssertNear(300, vm.Iops));
        vms[0].Stop();
        vms[1].Stop();

        AssertNear(900, (await MeasureAsync(vms[2]))[0].Iops);
    }

    [Fact]
    public async Task Traffic_OfNoVm_IsShownAndMatchedByUserAndHost()
    {
        await StartAsync(
            """
            { name: backups, match: { users: ['CONTOSO\backup'] }, max: 200 IOPS },
            { name: merges, match: { users: [SYSTEM], hosts: [hv2] }, max: 300 IOPS }
            """
        );

        Workload[] workloads =
        [
            _hosts["HV1"].Kernel.Start(Backup, 8, @"\\fs1\vms\backup.dat"),
            _hosts["HV2"].Kernel.Start("S-1-5-18", 8, @"\\fs1\vms\vm3.vhdx"),
            _hosts["HV1"].Kernel.Start("S-1-5-18", 8, @"\\fs1\vms\vm1.vhdx"),
        ];

        // An account's rules come once the controller has learned its name.
        await Lab.UntilAsync(async () =>
            (await Lab.FlowsAsync()).Any(flow => flow is { Policy: "backups", Iops: > 0 })
        );
        Measured[] rates = await MeasureAsync(workloads);

        AssertNear(200, rates[0].Iops);
        AssertNear(300, rates[1].Iops);
        AssertNear(1500, rates[2].Iops);

        // What an account did before its name was known leaves the rates within two seconds.
        await Lab.UntilAsync(async () => (await Lab.FlowsAsync()).Count(flow => flow.Iops > 0) == 3);
        Assert.Equal(
            [@"backups CONTOSO\backup@HV1", @"merges NT AUTHORITY\SYSTEM@HV2", @" NT AUTHORITY\SYSTEM@HV1"],
            (await Lab.FlowsAsync())
                .Where(flow => flow.Iops > 0)
                .Reverse()
                .Select(flow => $"{flow.Policy} {flow.User}@{flow.Host}")
        );
    }

    [Fact]
    public async Task Ceiling_OnARunningVm_SurvivesARenameAMigrationAndANewDriverWithNoController()
    {
        await StartAsync("{ name: limited, match: { vms: [vm1] }, max: 400 IOPS }");
        (Host from, Host to) = (_hosts["HV1"], _hosts["HV2"]);
        Workload before = Run("HV1", 1, depth: 8);
        AssertNear(400, (await MeasureAsync(before))[0].Iops);

        before.Stop();
        to.Machine.Vms = [.. to.Machine.Vms!, from.Machine.Vms![0] with { Name = "renamed" }];
        from.Machine.Vms = from.Machine.Vms[1..];
        Workload after = Run("HV2", 1, depth: 8);
        await FlowAsync("renamed", flow => flow.Policy == "limited");
        AssertNear(400, (await MeasureAsync(after))[0].Iops);

        await _controller.StopAsync(Signal.Kill);
        to.Kernel.Run("unload");
        AssertNear(2000, (await MeasureAsync(after))[0].Iops);
        to.Kernel.Run("load");
        await Lab.UntilAsync(async () => (await MeasureAsync(after))[0].Iops < 460);

        // The cached slice is all of the budget, since the flow that the VM left on its old host does not count.
        AssertNear(400, (await MeasureAsync(after))[0].Iops);
    }

    // Unloading checks for leaks, and a bug check or a sanitizer's report ends a kernel with a message.
    protected override async Task StopAsync()
    {
        foreach (Host host in _hosts.Values.Reverse())
        {
            await host.Slave.DisposeAsync();
            Exception? failure = Record.Exception(() => host.Kernel.Run("unload"));
            host.Kernel.Dispose();
            await host.Process.StopAsync(Signal.Kill);
            Assert.Equal("", host.Process.Errors);
            Assert.Null(failure);
        }
    }

    private static FakeVm Vm(int number, string share = "vms") =>
        new(Sample.VmId(number), $"vm{number}", [$@"\\fs1\{share}\vm{number}.vhdx"]);

    private Workload Run(string host, int vm, int depth, string share = "vms") =>
        _hosts[host].Kernel.Start(Identity.OfVm(Sample.VmId(vm)), depth, Vm(vm, share).Disks[0]);

    private Task ApplyAsync(string policies) =>
        Lab.ApplyAsync($"version: 1\n{Shares}\npolicies: [\n{policies}]".Replace("\n{ ", "\n { "));

    private async Task StartAsync(string policies, bool tags = true)
    {
        Need(Path.Combine(Programs, "simulated-machine"));
        _controller = await Lab.ControllerAsync();
        SimulatedMachine server = await StartHostAsync(
            "FS1",
            roles: 2,
            new FakeMachine("FS1")
            {
                Shares = [("vms", @"D:\Shares\vms", "*"), ("logs", @"D:\Shares\logs", "*")],
                Volumes = [(@"D:\", "NTFS", @"\Device\HarddiskVolume3")],
            }
        );
        server.Run("disk 500000");
        string smb = server.Run($"serve {(tags ? 1 : 0)}");
        foreach ((int number, FakeVm[] vms) in new[] { (1, [Vm(1), Vm(2)]), (2, new[] { Vm(3) }) })
        {
            FakeMachine machine = new($"HV{number}")
            {
                Vms = vms,
                MachineSid = $"S-1-5-21-9-{number}",
                IpAddresses = [$"10.0.0.{number}"],
            };
            (await StartHostAsync($"HV{number}", roles: 1, machine)).Run($"mount {smb} {machine.MachineSid} {number}");
        }

        await Lab.UntilAsync(async () =>
            (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages.Count(stage => stage.Shares.Count > 0) == 3
        );
        await ApplyAsync(policies);
    }

    private async Task<SimulatedMachine> StartHostAsync(string name, int roles, FakeMachine machine)
    {
        (machine.Accounts[Backup], machine.Accounts["S-1-5-18"]) = (@"CONTOSO\backup", @"NT AUTHORITY\SYSTEM");
        Child process = Lab.Start(
            Path.Combine(Programs, "simulated-machine"),
            Path.Combine(Programs, "ioflow.so"),
            $"{roles}"
        );
        await Lab.UntilAsync(() => Task.FromResult(process.Output.Length > 0));
        SimulatedMachine kernel = new(int.Parse(process.Output, CultureInfo.InvariantCulture));
        kernel.Run("load");
        SlaveOptions options = new(name, Lab.PathOf(name), Lab.Access)
        {
            JoinToken = Lab.Token,
            Scanning = new(_scanners.TryGetValue(name, out string? scanner) ? [Scanner.Parse(scanner)] : []),
        };
        SlaveService slave = await SlaveService.StartDriversAsync(
            options,
            (role, onEvent) =>
                role == Role.Network
                    ? throw new IOException("absent", DriverErrors.NotLoaded)
                    : FilterPort.Connect(kernel.FilterPort, role, onEvent),
            machine,
            TimeProvider.System,
            new RecordedLog(),
            kernel.FilterPort
        );
        _hosts[name] = new Host(process, kernel, machine, slave);
        return kernel;
    }

    private sealed record Host(Child Process, SimulatedMachine Kernel, FakeMachine Machine, SlaveService Slave);
}
