using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>Floors and ceilings in percent, by the time that the modelled device truly spent.</summary>
public sealed class DeviceTimeTests : ScenarioFolder
{
    private const string Disk = "kind: disks, seek: 8 ms, transfer: 150 MB/s";
    private const string Random = "outstanding: 32, size: 4 KB";
    private const string Sequential = "outstanding: 64, size: 64 KB, random: 0%";

    [Theory]
    [InlineData("policies: [{ name: a, match: { vms: A }, max: 30% }]", Random, "both")]
    [InlineData("policies: [{ name: a, match: { vms: A }, max: [30%, 9000 IOPS] }]", Random, "client")]
    [InlineData("policies: [{ name: p, max: 30% }, { name: a, parent: p, match: { vms: A } }]", Random, "server")]
    [InlineData("caps: [{ match: { vms: A }, max: 30% }]", Random, "both")]
    public void Ceiling_AloneOnADeviceThatIsNotCalibrated_Holds(string policy, string load, string stages) =>
        Near(0.3, Of($"a: {{ vms: A, {load} }}", Disk, policy, stages).Groups[0].DeviceTime, 7);

    [Fact]
    public void Ceiling_OnAStreamThatNeverSaturatesTheDevice_GoesByTheCalibration() =>
        Near(
            0.3,
            Of(
                $"a: {{ vms: A, {Sequential} }}",
                Disk,
                "policies: [{ name: a, match: { vms: A }, max: 30% }]",
                more: "calibrate: X"
            )
                .Groups[0]
                .DeviceTime,
            7
        );

    [Fact]
    public void Ceiling_OnASequentialStreamBesideARandomOne_CountsItsSeeksAndLeavesItItsThroughput()
    {
        GroupResult a = Of(
            $"a: {{ vms: A, {Sequential} }}, b: {{ vms: B, {Random} }}",
            Disk,
            "policies: [{ name: a, match: { vms: A }, max: 30% }]"
        ).Groups[0];

        Near(0.3, a.DeviceTime, 10);
        Near(0.3 * 150, a.BytesPerSecond / (1 << 20), 20);
    }

    [Theory]
    [InlineData("both")]
    [InlineData("client")]
    public void Floors_OfAReaderAndAWriterOnFlash_HoldThoughWritesCostFiveTimesAsMuch(string stages)
    {
        PhaseResult phase = Of(
            "a: { vms: A, outstanding: 256 }, b: { vms: B, outstanding: 256, reads: 0% }",
            "kind: ssd, read: 10000 IOPS, write: 2000 IOPS",
            "policies: [{ name: a, match: { vms: A }, min: 70% }, { name: b, match: { vms: B }, min: 30% }]",
            stages
        );

        Assert.InRange(phase.Groups[0].DeviceTime, 0.66, 0.74);
    }

    [Fact]
    public void Floor_OfARandomStream_HoldsBesideASequentialFloodWithNoPolicy() =>
        Assert.InRange(
            Of(
                $"a: {{ vms: A, {Random} }}, b: {{ vms: B, {Sequential} }}",
                Disk,
                "policies: [{ name: a, match: { vms: A }, min: 80%, weight: 1 }]"
            )
                .Groups[0]
                .DeviceTime,
            0.77,
            0.85
        );

    [Fact]
    public void Ceiling_OverTwoDevices_IsWholeOnEach()
    {
        string text = Text(
                $"a: {{ vms: [A, B], {Random} }}",
                Disk,
                duration: "20 s",
                more: "warmup: 10 s\npolicy: { version: 1, policies: [{ name: p, match: {}, max: 30% }] }"
            )
            .Replace("devices: { ", $"devices: {{ other: {{ {Disk} }}, ")
            .Replace("Y: { device: store }", "Y: { device: other }");

        Assert.All(Run(text).Phases[0].Groups, group => Near(0.3, group.DeviceTime, 7));
    }

    private PhaseResult Of(string workloads, string device, string policy, string stages = "both", string more = "") =>
        Run(
            Text(
                    workloads,
                    device,
                    duration: "30 s",
                    more: $"warmup: 15 s\nstages: {stages}\npolicy: {{ version: 1, {policy} }}\n{more}"
                )
                .Replace("b.vhdx: Y", "b.vhdx: X")
        ).Phases[0];
}
