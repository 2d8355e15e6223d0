using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class TopologyTests : LabTest
{
    [Fact]
    public async Task TwoSharesOnOneDisk_AreFoundToBeOneDeviceAndAFloorHoldsAcrossThem()
    {
        string disk = await Lab.SlowDiskAsync("disk", 2000, 100);
        await Lab.ControllerAsync();
        Lab.IOFlow(
            "slave",
            "--host",
            "fs",
            "--role",
            "server",
            "--share",
            $"X={disk}:{Lab.PathOf("x")}",
            "--share",
            $"Y={disk}:{Lab.PathOf("y")}",
            "--state",
            Lab.PathOf("fs"),
            "--controller",
            $"{Lab.Controller}",
            "--join",
            Lab.Token
        );
        await Lab.StagesAsync(2);
        await Lab.ApplyAsync(Deployment.Policy("policies: [{name: p, match: {vms: vm1}, min: 1200 IOPS}]"));

        FioResult[] vms = await Lab.FioAsync(3, 1, new(1, Lab.PathOf("x"), 32), new(2, Lab.PathOf("y"), 128));

        TestContext.Current.TestOutputHelper?.WriteLine($"{vms[0].Iops:0} and {vms[1].Iops:0} IOPS");
        Assert.Equal(["X", "Y"], Assert.Single((await ShowAsync()).Devices).Shares.Select(share => share.Name).Order());
        AssertNear(1600, vms[0].Iops);
    }

    [Fact]
    public async Task Topology_IsShownAdmittedAgainstAndKeptAcrossARestart()
    {
        const string Text =
            "version: 1\nlinks:\n  - { from: [host1, host2], to: 'a\"\\N&b', bandwidth: 80 Mbps }\n  - { from: 'a\"\\N&b', to: server, bandwidth: 1 Gbps }\n";
        static string Floor(string vm) =>
            Deployment.Policy($"policies: [{{name: p, match: {{vms: {vm}}}, min: 20 MB/s}}]");
        (Child controller, _) = await Lab.TwoHostsAsync(await SteadyDiskAsync(disks: 1));
        await Lab.ApplyAsync(Ceiling("300 IOPS, enforce: server"));
        AssertNear(300, await IopsAsync(Lab.PathOf("host1")));
        Assert.StartsWith(
            "server:",
            (await FlowAsync("vm1", flow => flow.Limit.Length > 0)).LimitStage,
            StringComparison.Ordinal
        );

        await Topology("apply", Lab.Write("topology.yaml", Text)).SucceedAsync();
        Child bad = Topology("apply", Lab.Write("bad.yaml", "version: 1\nlinks: [{ from: a, to: b }]"));
        Assert.Equal(1, await bad.Exited);
        Assert.Contains("bad.yaml:2:", bad.Errors, StringComparison.Ordinal);

        // vm1 has been seen on host1; vm2 nowhere yet.
        ApplyReply refusal = await Lab.Admin.ApplyAsync(new ApplyRequest { Document = Floor("vm1") });
        Assert.False(refusal.Accepted);
        Assert.Contains("the link from host1 to", refusal.Problems[0].Message, StringComparison.Ordinal);
        Assert.True((await ShowAsync()).Vms is [{ Name: "vm1", Host: "host1", Shares: ["X"] }]);
        await Lab.ApplyAsync(Floor("vm2"));

        await controller.StopAsync(Signal.Kill);
        await Lab.ControllerAsync();
        Assert.Equal(Text, await Topology("export").SucceedAsync());
        Assert.Equal([0, 0, 0.168], (await ShowAsync()).Links.Select(link => Math.Round(link.Backward.Reserved, 3)));
        Assert.Matches(@"host2 +a""\\N&b +80 Mbps", await Topology().SucceedAsync());
        Need("/usr/bin/dot");
        string picture = await Lab.RunAsync(
            "dot",
            "-Tsvg",
            Lab.Write("graph.dot", await Topology("--dot").SucceedAsync())
        );
        Assert.Contains(">a&quot;\\N&amp;b<", picture, StringComparison.Ordinal);
    }

    private Child Topology(params string[] arguments) => Lab.IOFlow(["topology", .. arguments, "--state", Lab.State]);

    private async Task<GetTopologyReply> ShowAsync() =>
        GetTopologyReply.Parser.ParseJson(await Topology("--json").SucceedAsync());
}
