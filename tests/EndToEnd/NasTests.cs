using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

/// <summary>Client stages alone, in front of an emulated disk of 2,000 IOPS.</summary>
[Trait("Lane", "2")]
public sealed class NasTests : LabTest
{
    private string Host1 => Lab.PathOf("host1");

    private string Host2 => Lab.PathOf("host2");

    [Fact]
    public async Task FloorsAndWeights_WithTenantsSpreadUnevenly_HoldAcrossHosts()
    {
        await StartAsync(
            """
            shares: { X: { capacity: 2000 IOPS } }
            policies:
              - { name: spread, match: { vms: [vm1, vm2] }, min: 400 IOPS }
              - { name: heavy, match: { vms: vm3 }, weight: 300 }
            """
        );

        FioResult[] vms = await Lab.FioAsync(4, 1, new(1, Host1, 64), new(2, Host2, 32), new(3, Host2, 32));

        Report(vms.Select(vm => vm.Iops));
        AssertNear(400, vms[0].Iops);
        AssertNear(400, vms[1].Iops);
        AssertNear(1200, vms[2].Iops);
    }

    [Fact]
    public async Task Threshold_SetsTheLatencyOfTheSaturatedDevice()
    {
        await StartAsync("shares: { X: { threshold: 20 ms } }");

        Task<FioResult[]> load = Lab.FioAsync(5, 0, new(1, Host1, 128), new(2, Host2, 128));
        await Task.Delay(TimeSpan.FromSeconds(4.5), TestContext.Current.CancellationToken);
        Flow flow = await FlowAsync("vm1", _ => true);

        Report([flow.DeviceMs, (await load).Sum(vm => vm.Iops)]);
        AssertNear(20, flow.DeviceMs);
    }

    [Fact]
    public async Task LoadFromAMachineWithNoStage_LeavesCeilingsShrinksFloorsAlikeAndIsNamed()
    {
        await StartAsync(
            """
            shares: { X: { capacity: 2000 IOPS } }
            policies:
              - { name: large, match: { vms: vm1 }, min: 1200 IOPS }
              - { name: small, match: { vms: vm2 }, min: 600 IOPS }
              - { name: capped, match: { vms: vm3 }, min: 50 IOPS, max: 50 IOPS }
            """
        );

        Task<FioResult[]> load = Lab.FioAsync(
            4,
            1,
            new(1, Host1, 32),
            new(2, Host2, 32),
            new(3, Host2, 8),
            new(4, Lab.PathOf("nas"), 24)
        );
        Flow flow = await FlowAsync("vm1", flow => flow.Status == "InsufficientThroughput");
        FioResult[] vms = await load;

        Report(vms.Select(vm => vm.Iops));
        Assert.Contains("machines without a stage", flow.Cause, StringComparison.Ordinal);
        AssertNear(2, vms[0].Iops / vms[1].Iops);
        Assert.InRange(vms[2].Iops, 10, 55);
    }

    private static void Report(IEnumerable<double> figures) =>
        TestContext.Current.TestOutputHelper?.WriteLine(string.Join(", ", figures.Select(each => Math.Round(each, 1))));

    private async Task StartAsync(string policy)
    {
        string nas = await Lab.SlowDiskAsync("nas", 2000, 100);
        await Lab.ControllerAsync();
        await Task.WhenAll(Lab.SlaveAsync("host1", "client", nas), Lab.SlaveAsync("host2", "client", nas));
        await Lab.StagesAsync(2);
        await Lab.ApplyAsync(Deployment.Policy(policy));
    }
}
