using IOFlow.Protocol;
using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>Devices and links that flows share. The device does 10,000 requests of 8 KB a second, or 78 MB/s.</summary>
public sealed class PathTests : ScenarioFolder
{
    private const string Flood = "a: { vms: A, outstanding: 64 }, b: { vms: B, outstanding: 256 }";
    private const string OneDevice = "devices: { store: { shares: [X, Y], server: server, capacity: 10000 IOPS } }";

    [Theory]
    [InlineData("both")]
    [InlineData("server")]
    [InlineData("client")]
    public void FloorOnOneShare_BesideAFloodOnAnotherOfItsDevice_HoldsOnlyOnceThatIsDeclared(string stages)
    {
        double IopsOfA(string topology) =>
            RunA(Text(Flood, more: $"stages: {stages}\n{Floor(6000)}\ntopology: {{ version: 1, {topology} }}")).Iops;

        Near(8000, IopsOfA(OneDevice), 2);
        Assert.InRange(IopsOfA(""), 0, 5500);
    }

    [Fact]
    public void Floor_BehindAServersLinkThatIsSlowerThanItsDevice_HoldsOnlyOnceThatIsDeclared()
    {
        const string Links =
            "links: [{ from: host1..2, to: switch, bandwidth: 1 Gbps }, { from: switch, to: server, bandwidth: 32000 KB/s }]";
        PhaseResult Of(string topology) =>
            Run(
                Text(
                        Flood,
                        more: $"servers: {{ server: {{ bandwidth: 32000 KB/s }} }}\n{Floor(3000)}\ntopology: {{ version: 1, {topology} }}"
                    )
                    .Replace("b.vhdx: Y", "b.vhdx: X")
            ).Phases[0];

        PhaseResult declared = Of($"{OneDevice}, {Links}");

        Near(3500, declared.Groups[0].Iops, 2);
        Near(500, declared.Groups[1].Iops, 10);
        Assert.InRange(Of(OneDevice).Groups[0].Iops, 0, 1500);
    }

    [Fact]
    public void Floor_BesideAFloodOnItsHostsSlowLink_Holds()
    {
        string text = Text(
            Flood,
            hosts: "host1..2: { bandwidth: 32000 KB/s }",
            more: $"{Floor(3000)}\ntopology: {{ version: 1, {OneDevice}, links: {{ from: host1..2, to: server, bandwidth: 32000 KB/s }} }}"
        );

        Near(3500, RunA(text.Replace("hosts: host2, disks: { b.vhdx: Y", "hosts: host1, disks: { b.vhdx: X")).Iops, 3);
    }

    [Fact]
    public void HostWithASlowLink_InFrontOfANas_LeavesTheRestToTheOther()
    {
        PhaseResult phase = Run(
            Text(
                Flood,
                hosts: "host1: { bandwidth: 8000 KB/s }, host2: {}",
                more: $"stages: client\n{Floor(500)}\ntopology: {{ version: 1, {OneDevice} }}"
            )
        ).Phases[0];

        Near(1000, phase.Groups[0].Iops, 2);
        Near(9000, phase.Groups[1].Iops, 2);
    }

    [Fact]
    public void Floor_ThatALinkCannotCarry_IsRefusedWithItsLine() =>
        Assert.Contains(
            "line 9: 'p' is not admitted: the floors on the link from host1 to server",
            Assert
                .Throws<IOFlowException>(() =>
                    Run(
                        Text(
                            more: $"{Floor(6000)}\ntopology: {{ version: 1, links: {{ from: host1, to: server, bandwidth: 10 MB/s }} }}"
                        )
                    )
                )
                .Message
        );

    [Fact]
    public void Ceiling_ThatMovesBetweenTheStages_IsNeverPassed()
    {
        static string Policy(string where) =>
            $"{{ version: 1, policies: [{{ name: p, match: {{}}, max: 2000 IOPS, enforce: {where} }}] }}";
        string events =
            $"events: [{{ at: 2 s, phase: server, apply: {Policy("server")} }}, {{ at: 4 s, phase: client, apply: {Policy("client")} }}]";

        Result result = Run(
            Text(
                "a: { vms: A, outstanding: 500 }",
                duration: "7 s",
                more: $"warmup: 1.5 s\ncontrol: {{ delay: 10 ms }}\npolicy: {Policy("auto")}\n{events}"
            )
        );

        Assert.All(result.Phases, phase => Near(2000, phase.Groups[0].Iops, 3));
        Assert.All(result.Series.Groups[0].Iops.Chunk(50), span => Assert.InRange(span.Average(), 1500, 2200));
    }

    [Fact]
    public void Floor_BesideAFloodOnAnotherDeviceBehindTheSameLink_Holds()
    {
        const string More = """
            servers: { server: { bandwidth: 90000 KB/s } }
            topology:
              version: 1
              links: [{ from: host1..2, to: switch, bandwidth: 10 Gbps }, { from: switch, to: server, bandwidth: 90000 KB/s }]
              devices: { one: { shares: X, capacity: 10000 IOPS }, two: { shares: Y, capacity: 10000 IOPS } }
            """;
        string text = Text(Flood, more: $"{Floor(8000)}\n{More}")
            .Replace("Y: { device: store", "Y: { device: other")
            .Replace("devices: { store:", "devices: { other: { kind: ram, read: 10000 IOPS }, store:");

        PhaseResult phase = Run(text).Phases[0];

        Assert.InRange(phase.Groups[0].Iops, 8000, 10000);
        Near(11250, phase.Groups.Sum(group => group.Iops), 2);
    }

    [Theory]
    [InlineData(9, 32, 5000, "")]
    [InlineData(9, 8, 3000, "")]
    [InlineData(30, 64, 8000, "")]
    [InlineData(8, 64, 8000, ", threshold: 2 ms")]
    public void Floor_OfAShallowVmBesideManyHostsInFrontOfANas_Holds(int hosts, int depth, int floor, string threshold)
    {
        string text = Text(
            $"a: {{ vms: A, outstanding: {depth} }}, b: {{ groups: B, outstanding: 32 }}",
            hosts: "host1..31: {}",
            duration: "4 s",
            more: $"stages: client\nwarmup: 2 s\npolicy: {{ version: 1, shares: {{ X: {{ capacity: 10000 IOPS{threshold} }} }}, policies: [{{ name: p, match: {{ vms: A }}, min: {floor} IOPS, weight: 1 }}] }}"
        );

        PhaseResult phase = Run(
            text.Replace(
                "vms: B, hosts: host2, disks: { b.vhdx: Y",
                $"vms: B1..{hosts}, hosts: host2..{hosts + 1}, disks: {{ b.vhdx: X"
            )
        ).Phases[0];

        Assert.InRange(phase.Groups[0].Iops, 0.98 * floor, 10000);
        Near(10000, phase.Groups.Sum(group => group.Iops), 1);
    }

    [Fact]
    public void Calibration_OfADeepDevice_LetsItsWindowFillIt()
    {
        double Busy(string calibrate) =>
            Run(
                Text(
                    "a: { vms: A, outstanding: 64, size: 64 KB }",
                    "kind: ssd, channels: 32, read: [100 MB/s, 10000 IOPS]",
                    more: $"{Floor(100)}\n{calibrate}"
                )
            )
                .Phases[0]
                .Devices[0]
                .Utilization;

        Assert.InRange(Busy(""), 0.1, 0.2);
        Assert.InRange(Busy("calibrate: X"), 0.99, 1.01);
    }

    private static string Floor(int iops) =>
        $"warmup: 500 ms\npolicy: {{ version: 1, policies: [{{ name: p, match: {{ vms: A }}, min: {iops} IOPS }}] }}";
}
