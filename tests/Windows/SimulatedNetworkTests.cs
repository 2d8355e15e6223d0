using System.Globalization;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;
using IOFlow.Slave;
using IOFlow.Slave.Ndis;
using IOFlow.Slave.Windows;
using IOFlow.Tests.EndToEnd;
using IOFlow.Tests.Slave;
using static IOFlow.Tests.Windows.SimulatedMachine;
using Role = IOFlow.Protocol.Control.Role;

namespace IOFlow.Tests.Windows;

/// <summary>
/// The real controller and slaves, and the network driver's real sources in two simulated kernels: the hosts HV1, with
/// vm1 and vm2, and HV2, with vm3 and vm4. Each VM is at the switch port of its number, and can send 500 Mbps.
/// </summary>
[Trait("Lane", "1")]
public sealed class SimulatedNetworkTests : LabTest
{
    private const string Tenant =
        "{ name: tenant, match: { vms: [vm1..3], network: { to: [10.0.1.0/24] } }, max: 240 Mbps }";

    private static readonly string Programs = Path.Combine(Deployment.Programs, "../native/address/bin");

    private readonly List<Host> _hosts = [];

    protected override bool MountsStages => false;

    [Fact]
    public async Task Ceiling_OnATenantsTrafficBetweenVms_IsOneBudgetAcrossHosts()
    {
        await StartAsync(Tenant);
        Workload[] vms = [Send(1), Send(2), Send(3), Send(4)];

        // A span in which the machine starves the senders says nothing of the ceiling.
        Measured[] together = [];
        await Lab.UntilAsync(async () => (together = await MeasureAsync(vms))[..3].All(vm => vm.Mbps > 64));
        Array.ForEach([vms[0], vms[1], vms[3]], vm => vm.Stop());
        Measured alone = (await MeasureAsync(vms[2]))[0];

        AssertNear(240, together[..3].Sum(vm => vm.Mbps));
        Assert.All(together[..3], vm => AssertNear(80, vm.Mbps));

        // How much the fourth sends depends on the processors, but not how long it waits.
        Assert.InRange(together[3].MeanMs, 0, together[..3].Min(vm => vm.MeanMs) / 4);
        AssertNear(240, alone.Mbps);
        Flow flow = await FlowAsync("vm3", flow => flow.Limit.Length > 0);
        Assert.Equal(
            ("tenant", true, "HV2 network"),
            (flow.Policy, flow.IsNetwork, $"{flow.Stages[0].Host} {flow.Stages[0].Role}")
        );
        vms[2].Stop();
    }

    [Fact]
    public async Task Stage_OfEachHost_IsInTheTopologyMarksAndKeepsItsRulesWithNoSlave()
    {
        await StartAsync("{ name: smb, match: { network: { ports: [445] } }, mark: { dscp: 46 } }");
        Assert.Equal(
            ["HV1 network: adapter Ethernet, switch Tenants", "HV2 network: adapter Ethernet, switch Tenants"],
            (await Lab.Admin.GetTopologyAsync(new GetTopologyRequest())).Stages.Select(stage =>
                $"{stage.Host} {stage.Role}: {string.Join(", ", stage.Attachments.Order())}"
            )
        );

        await _hosts[0].StopSlaveAsync();
        Workload[] senders = [_hosts[0].Kernel.Send(0, 445), _hosts[0].Kernel.Send(0, 80)];
        await Lab.UntilAsync(() => Task.FromResult(senders.All(sender => sender.Count()[0] > 0)));

        Assert.Equal([46, 0], senders.Select(sender => sender.Dscp));
        Array.ForEach(senders, sender => sender.Stop());
    }

    // Unloading checks for leaks, and a bug check or a sanitizer's report ends a kernel with a message.
    protected override async Task StopAsync()
    {
        foreach (Host host in _hosts)
        {
            await host.StopSlaveAsync();
            Exception? failure = Record.Exception(() => host.Kernel.Run("unload"));
            host.Kernel.Dispose();
            await host.Process.StopAsync(Signal.Kill);
            Assert.Equal("", host.Process.Errors);
            Assert.Null(failure);
        }
    }

    private Workload Send(int vm) => _hosts[(vm - 1) / 2].Kernel.Send(vm, 5001);

    private async Task StartAsync(string policies)
    {
        Need(Path.Combine(Programs, "simulated-network"));
        await Lab.ControllerAsync();
        await StartHostAsync("HV1", 1, 2);
        await StartHostAsync("HV2", 3, 4);
        await Lab.StagesAsync(2);
        await Lab.ApplyAsync($"version: 1\npolicies: [{policies}]");
    }

    private async Task StartHostAsync(string name, params int[] vms)
    {
        Child process = Lab.Start(Path.Combine(Programs, "simulated-network"), Path.Combine(Programs, "ioflownet.so"));
        await Lab.UntilAsync(() => Task.FromResult(process.Output.Length > 0));
        int port = int.Parse(process.Output, CultureInfo.InvariantCulture);
        SimulatedMachine kernel = new(port);
        kernel.Run("load");
        Array.ForEach(vms, vm => kernel.Run($"connect {vm} {Sample.VmId(vm)}"));
        SlaveService slave = await SlaveService.StartDriversAsync(
            new SlaveOptions(name, Lab.PathOf(name), Lab.Access) { JoinToken = Lab.Token },
            (role, onEvent) =>
                role == Role.Network
                    ? ControlDevice.Connect(code => new SimulatedDevice(port, code), onEvent)
                    : throw new IOException("absent", DriverErrors.NotLoaded),
            new FakeMachine(name) { Vms = [.. vms.Select(vm => new FakeVm(Sample.VmId(vm), $"vm{vm}", []))] },
            TimeProvider.System,
            new RecordedLog()
        );
        _hosts.Add(new Host(process, kernel, slave));
    }

    private sealed record Host(Child Process, SimulatedMachine Kernel, SlaveService Slave)
    {
        private Task? _stopping;

        public Task StopSlaveAsync() => _stopping ??= Slave.DisposeAsync().AsTask();
    }
}
