using System.Globalization;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class EnforcementTests : LabTest
{
    [Fact]
    public async Task Ceiling_OnOneVm_HoldsItAndShowsWhyAndSparesTheOther()
    {
        await Lab.UpAsync(Ceiling("800 IOPS"), await SteadyDiskAsync());

        Task<FioResult[]> load = Lab.FioAsync(4, 0, new(1, Up, 8, "bs=64k rw=randrw"), new(2, Up, 2));
        Flow flow = await FlowAsync("vm1", flow => flow.Iops > 90);
        FioResult[] vms = await load;

        AssertNear(6.25, vms[0].MegabytesPerSecond);
        Assert.True(vms[1].Iops > 1600);
        Assert.Equal(
            ("limited", "disk0.vhdx", "X", "max 800 IOPS", "Ok"),
            (flow.Policy, flow.Disk, flow.Share, flow.Limit, flow.Status)
        );
        Assert.Equal(flow.Iops * 8, flow.NormalizedIops, tolerance: 1);
        Assert.Equal(flow.Iops * 65536, flow.BytesPerSecond, tolerance: 65536);
        Assert.InRange(flow.HeldMs, 40, 120);
        Assert.InRange(flow.Stages[0].HeldP99Ms, flow.HeldMs, 1000);
        Assert.Matches(
            @"vm1 +disk0.vhdx +X +limited .* max 800 IOPS +Ok",
            await Lab.IOFlow("top", "--count", "1", "--state", Lab.State).SucceedAsync()
        );
    }

    [Fact]
    public async Task Ceiling_OverTwoHosts_IsOneBudgetChargedOnce()
    {
        await Lab.TwoHostsAsync(await SteadyDiskAsync());
        await Lab.ApplyAsync(Ceiling("1200 IOPS", "vm1..3"));
        (string host1, string host2) = (Lab.PathOf("host1"), Lab.PathOf("host2"));

        FioResult[] vms = await Lab.FioAsync(3, 0.5, new(1, host1, 32), new(2, host1, 4), new(3, host2, 8));

        Assert.All(vms, vm => AssertNear(400, vm.Iops));
        AssertNear(1200, await IopsAsync(host2, vm: 3));
        Assert.Equal(["client", "server"], (await FlowAsync("vm3", _ => true)).Stages.Select(stage => stage.Role));
        AssertNear(1200, await IopsAsync(Lab.PathOf("server")));
    }

    [Fact]
    public async Task FloorAndWeights_ThroughClientAndServer_HoldAgainstADeeperNeighbour()
    {
        await Lab.TwoHostsAsync(await Lab.SlowDiskAsync("disk", 1500, 100));
        await Lab.ApplyAsync(
            Deployment.Policy(
                """
                shares: { X: { capacity: 1500 IOPS } }
                policies: [{ name: a, match: { vms: vm1 }, min: 600 IOPS }, { name: b, match: { vms: vm2 }, weight: 200 }]
                """
            )
        );

        FioResult[] vms = await Lab.FioAsync(3, 0.5, new(1, Lab.PathOf("host1"), 16), new(2, Lab.PathOf("host2"), 64));

        AssertNear(900, vms[0].Iops);
        AssertNear(600, vms[1].Iops);
    }

    [Fact]
    public async Task Priority_BesideAFlood_IsNeverHeldWhileTheFloodIs()
    {
        await Lab.UpAsync(
            Deployment.Policy("policies: [{name: log, match: {vms: vm1}, priority: high}]"),
            await Lab.SlowDiskAsync("disk", 1000, 100)
        );
        Lab.StartFio(new(1, Up, 1), new(2, Up, 256));

        Flow flood = await FlowAsync("vm2", flow => flow is { Iops: > 100, HeldMs: > 100 });
        Flow log = await FlowAsync("vm1", flow => flow.Iops > 0);

        Assert.Equal("window", flood.Limit);
        Assert.Equal(0, log.HeldMs);
    }

    [Fact]
    public async Task Wildcard_ForAVmNeverSeenBefore_GovernsItsFirstIo()
    {
        await Lab.UpAsync(
            "version: 1\npolicies: [{name: new, match: {vms: ['NOBO*']}, max: 4 MB/s}]",
            await SteadyDiskAsync()
        );

        await Lab.RunAsync(
            "setpriv",
            "--reuid=nobody",
            "dd",
            $"if={Up}/disk0.vhdx",
            "of=/dev/null",
            "bs=256k",
            "count=4"
        );

        Flow flow = await FlowAsync("nobody", flow => flow is { Policy: "new", Stages: [{ Requests: 4 }] });
        Assert.Equal(1 << 20, flow.Stages[0].Bytes);
    }

    [Fact]
    public async Task Cap_OnTopOfAFloor_BindsAndExpiresWithoutTheController()
    {
        Child controller = await Lab.ControllerAsync();
        await Lab.SlaveAsync("server", "server", await SteadyDiskAsync());
        await Lab.StagesAsync(1);
        DateTime expires = DateTime.UtcNow.AddSeconds(8);
        await Lab.ApplyAsync(
            Deployment.Policy(
                $$"""
                policies: [{ name: a, match: { vms: vm1 }, min: 1000 IOPS, max: 1000 IOPS }]
                caps: [{ match: { files: 'DISK?.vhdx' }, max: 200 IOPS, expires: {{expires:O}} }]
                """
            )
        );
        await controller.StopAsync(Signal.Kill);

        AssertNear(200, await IopsAsync(Lab.PathOf("server")));
        await Lab.UntilAsync(() => Task.FromResult(DateTime.UtcNow > expires.AddSeconds(1)));
        AssertNear(1000, await IopsAsync(Lab.PathOf("server")));
    }

    [Fact]
    public async Task Apply_AThousandTimesUnderLoad_LosesAndCorruptsNothing()
    {
        await Lab.TwoHostsAsync(await SteadyDiskAsync());

        double verified = await Lab.VerifyAcrossChangesAsync(1000, Lab.PathOf("host1"), Lab.PathOf("host2"));

        Assert.True(verified >= 16 << 20);
        Assert.Equal(1000u, (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Generation);
    }

    [Fact]
    public async Task Samba_ServingTheMount_LimitsOneUserAndNotTheOther()
    {
        Need("/usr/sbin/smbd");
        Need("/usr/bin/smbclient");
        await Lab.UpAsync(Ceiling("4 MB/s"), await SteadyDiskAsync());

        (double Seconds, string Status)[] steps = await SmbAsync(
            ("vm1", $"get disk0.vhdx {Lab.PathOf("fetched")}"),
            ("vm1", $"put {Lab.PathOf("fetched")} copy.vhdx"),
            ("vm2", "get disk1.vhdx /dev/null")
        );

        Assert.All(steps, step => Assert.Empty(step.Status));
        Assert.All(steps[..2], limited => Assert.InRange(limited.Seconds, 3.5, double.MaxValue));
        Assert.InRange(steps[2].Seconds, 0, steps[0].Seconds / 2);
        Assert.Equal(
            await File.ReadAllBytesAsync(Lab.PathOf("disk/disk0.vhdx")),
            await File.ReadAllBytesAsync(Lab.PathOf("disk/copy.vhdx"))
        );
        Assert.Equal(
            ("limited", ""),
            ((await FlowAsync("vm1", _ => true)).Policy, (await FlowAsync("vm2", _ => true)).Policy)
        );
    }
}
