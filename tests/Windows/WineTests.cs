using System.Globalization;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.Windows;

/// <summary>The signed drivers and the win-x64 slave under Wine, with the simulations as fltmgr.sys and ndis.sys.</summary>
[Trait("Lane", "1")]
public sealed class WineTests : WineTest
{
    [Fact]
    public async Task Drivers_UnderWine_LoadServeTheSlaveServiceThrottleAndUnload()
    {
        await StartWineAsync();
        await Lab.ControllerAsync();
        using SimulatedMachine machine = await LoadAsync("ioflow", "simulation.port");
        using SimulatedMachine network = await LoadAsync("ioflownet", "network.port");

        // STATUS_INVALID_USER_BUFFER, from the driver's own exception handler.
        Assert.Equal("c00000e8", machine.Run("bad-buffer"));

        machine.Run($"mount {machine.Run("serve 1")} S-1-5-21-9-1 1");
        string slave = $@"Z:{Artifacts.Replace('/', '\\')}\wine\bin\ioflow.exe";
        await WineAsync(
            "sc",
            "create",
            "IOFlowSlave",
            "binPath=",
            $"\"{slave}\" slave --service --scanner amsi --controller {Lab.Controller} --join {Lab.Token}"
        );
        await WineAsync("sc", "start", "IOFlowSlave");
        await SlaveStagesAsync(3);
        SimulatedMachine.Workload vm = machine.Start(Identity.OfVm(Sample.VmId(1)), 8, @"\\fs1\vms\sql.vhdx");
        Assert.InRange((await SimulatedMachine.MeasureAsync(vm))[0].Iops, 300, double.MaxValue);

        await Lab.ApplyAsync(
            $$"""
            version: 1
            vms: { sql: { id: {{Sample.VmId(1)}} } }
            policies:
              - { name: slow, match: { vms: [sql] }, max: 150 IOPS }
              - { name: narrow, match: { vms: [sql], network: {} }, max: 100 Mbps, mark: { dscp: 46 } }
            """
        );
        network.Run($"connect 11 {Sample.VmId(1)}");
        SimulatedMachine.Workload sender = network.Send(11, 5001);

        Measured[] limited = await SimulatedMachine.MeasureAsync(vm, sender);
        Assert.Equal(46, sender.Dscp);
        sender.Stop();
        AssertNear(150, limited[0].Iops);
        AssertNear(100, limited[1].Mbps);
        Flow flow = await FlowAsync("sql", flow => flow.Limit == "max 150 IOPS");
        Assert.Equal(("sql.vhdx", @"\\fs1\vms", "client"), (flow.Disk, flow.Share, flow.Stages[0].Role));

        // Wine's amsi.dll has the calls, and finds nothing.
        await Lab.ApplyAsync(
            $"version: 1\nvms: {{ sql: {{ id: {Sample.VmId(1)} }} }}\npolicies: [{{ name: slow, match: {{ vms: [sql] }}, max: 150 IOPS, route: scanner }}]"
        );
        await FlowAsync("sql", flow => flow.Stages[0] is { Scans: > 20, FailedScans: 0 });
        Assert.Equal(0, vm.Count()[1]);

        await WineAsync("sc", "stop", "ioflow");
        await Lab.UntilAsync(() => Task.FromResult(Read("simulation.log").Length > 0));
        Assert.Equal("unloaded, with nothing left behind", Read("simulation.log").Trim());
        await Lab.UntilAsync(async () => (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages.Count == 1);
        await WineAsync("sc", "stop", "IOFlowSlave");
        await Lab.UntilAsync(async () =>
            (await WineAsync("sc", "query", "IOFlowSlave")).Contains("STOPPED", StringComparison.Ordinal)
        );

        await WineAsync("sc", "stop", "ioflownet");
        await Lab.UntilAsync(() => Task.FromResult(Read("simulation.log").Trim().Contains('\n')));
        Assert.Equal(
            "the network driver unloaded, with nothing left behind",
            Read("simulation.log").Split('\n')[1].Trim()
        );
    }

    private async Task<SimulatedMachine> LoadAsync(string driver, string portFile)
    {
        File.Copy(Path.Combine(Artifacts, $"drivers/{driver}.sys"), Path.Combine(System32, $"drivers/{driver}.sys"));
        await WineAsync(
            "sc",
            "create",
            driver,
            "type=",
            "kernel",
            "binPath=",
            $@"C:\windows\system32\drivers\{driver}.sys"
        );
        await WineAsync("sc", "start", driver);
        await Lab.UntilAsync(() => Task.FromResult(Read(portFile).Length > 0));
        return new SimulatedMachine(int.Parse(Read(portFile), CultureInfo.InvariantCulture));
    }
}
