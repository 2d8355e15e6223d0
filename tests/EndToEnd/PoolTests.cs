using IOFlow.Lab;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class PoolTests : LabTest
{
    private string Host1 => Lab.PathOf("host1");

    private string Host2 => Lab.PathOf("host2");

    [Fact]
    public async Task PoolCeiling_OverTwoHosts_IsDividedByWeightAndGoesToWhoeverIsBusy()
    {
        await Lab.TwoHostsAsync(await SteadyDiskAsync());
        await Lab.ApplyAsync(
            Deployment.Policy(
                """
                policies:
                  - { name: sales, max: 1200 IOPS }
                  - { name: web, parent: sales, match: { vms: [vm1, vm2] }, per: vm }
                  - { name: sql, parent: sales, match: { vms: vm3 }, weight: 200 }
                """
            )
        );

        FioResult[] vms = await Lab.FioAsync(3, 0.5, new(1, Host1, 32), new(2, Host2, 4), new(3, Host2, 8));

        AssertNear(300, vms[0].Iops);
        AssertNear(300, vms[1].Iops);
        AssertNear(600, vms[2].Iops);
        Task<double> alone = IopsAsync(Host1);
        await FlowAsync("vm1", flow => flow is { Limit: "max 1200 IOPS of sales", Policy: "web" });
        string explanation = await Lab.IOFlow("explain", "vm1", "--state", Lab.State).SucceedAsync();
        Assert.Contains("Policy sales > web, one budget per vm", explanation, StringComparison.Ordinal);
        Assert.Contains("Held to max 1200 IOPS of sales, at host1:", explanation, StringComparison.Ordinal);
        AssertNear(1200, await alone);
    }

    [Fact]
    public async Task PoolFloorAndWeight_WithASiblingIdle_StayWithinThePool()
    {
        await Lab.TwoHostsAsync(await Lab.SlowDiskAsync("disk", 1500, 100));
        await Lab.ApplyAsync(
            Deployment.Policy(
                """
                shares: { X: { capacity: 1500 IOPS } }
                policies:
                  - { name: sales, min: 600 IOPS }
                  - { name: busy, parent: sales, match: { vms: vm1 } }
                  - { name: idle, parent: sales, match: { vms: vm2 }, weight: 900 }
                  - { name: other, match: { vms: vm3 } }
                """
            )
        );

        FioResult[] vms = await Lab.FioAsync(3, 0.5, new(1, Host1, 16), new(3, Host2, 64));

        AssertNear(1050, vms[0].Iops);
        AssertNear(450, vms[1].Iops);
    }

    [Fact]
    public async Task PerDisk_OneVmWithTwoDisks_GetsTheCeilingOnEach()
    {
        await Lab.UpAsync(
            Deployment.Policy("policies: [{ name: each, match: {}, per: disk, max: 300 IOPS }]"),
            await SteadyDiskAsync()
        );

        FioResult[] disks = await Lab.FioAsync(2, 1.5, new(1, Up, 8), new(2, Up, 8, "uid=2001"));

        Assert.All(disks, disk => AssertNear(300, disk.Iops));
    }
}
