using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>What a latency target may cost the others.</summary>
public sealed class LatencyTargetTests : ScenarioFolder
{
    private const string Target = "{ name: a, match: { vms: A }, latency: 10 ms }";

    [Fact]
    public void Target_ThatCannotBeMet_GivesUpTheFastLane()
    {
        PhaseResult phase = Run(
            Text(
                    "a: { vms: A, outstanding: 128 }, b: { vms: B, outstanding: 64 }",
                    duration: "8 s",
                    more: $"warmup: 5 s\npolicy: {{ version: 1, policies: [{Target}] }}"
                )
                .Replace("b.vhdx: Y", "b.vhdx: X")
        ).Phases[0];

        Near(5000, phase.Groups[1].Iops, 5);
    }

    [Fact]
    public void Squeeze_OfAPoolsOnlyBusyChild_LeavesItThePoolsWholeFloor()
    {
        const string Pool =
            "{ name: p, min: 110 MB/s }, { name: b, parent: p, match: { vms: B } }, { name: c, parent: p, match: { vms: C } }";
        PhaseResult phase = Run(
            Text(
                "a: { vms: A, rate: 100 IOPS }, b: { vms: B, outstanding: 64, size: 64 KB }",
                "kind: ram, read: 2 GB/s",
                "host1..2: { latency: 2 ms }",
                "4 s",
                $"warmup: 2 s\nservers: {{ server: {{ bandwidth: 1 Gbps }} }}\npolicy: {{ version: 1, policies: [{Target.Replace("10 ms", "3 ms")}, {Pool}] }}"
            )
        ).Phases[0];

        Assert.InRange(phase.Groups[1].BytesPerSecond / (1 << 20), 107, 120);
    }
}
