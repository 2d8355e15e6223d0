using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>The workloads, links and devices, against what can be worked out on paper.</summary>
public sealed class ModelTests : ScenarioFolder
{
    private const string Disk = "kind: disks, seek: 5 ms, transfer: 100 MB/s";

    [Theory]
    [InlineData("size: 4 KB", 10_000, 1)]
    [InlineData("size: 1 MB", 1_000, 128)]
    [InlineData("size: 4 KB, reads: 0%", 2_500, 1)]
    [InlineData("size: 4 KB, reads: 50%", 4_000, 1)]
    public void Ram_ClosedLoop_GivesTheRateThatBindsAndLittlesLaw(string mix, double iops, int normalized)
    {
        PhaseResult phase = Run(
            Text(
                $"a: {{ vms: A, outstanding: 8, {mix} }}",
                "kind: ram, read: [10000 IOPS, 1000 MB/s], write: 2500 IOPS",
                duration: "5 s"
            )
        ).Phases[0];

        Near(iops, phase.Groups[0].Iops, 1);
        Near(iops * normalized, phase.Groups[0].NormalizedIops, 1);
        Near(8_000 / iops, phase.Groups[0].MeanLatencyMs, 1);
        Near(8, phase.Groups[0].AtDevice, 0.1);
        Near(1, phase.Devices[0].Utilization, 0.1);
    }

    // Pollaczek and Khinchine: with batches of mean B, the time in the system is S (2B - load) / (2 (1 - load)).
    [Theory]
    [InlineData(1, 0.15)]
    [InlineData(4, 0.75)]
    public void OpenLoop_AtHalfLoad_WaitsAsQueueingTheorySays(int burst, double meanMs)
    {
        PhaseResult phase = Run(Text($"a: {{ vms: A, rate: 5000 IOPS, burst: {burst} }}", duration: "40 s")).Phases[0];

        Near(meanMs, phase.Groups[0].MeanLatencyMs, 4);
        Near(0.5, phase.Devices[0].Utilization, 2);
    }

    // D requests among N lines of their own keep at least D / (D + N - 1) of them busy; fixed service times do better.
    [Theory]
    [InlineData("shared", 2, 1_990, 2_000)]
    [InlineData("shared", 8, 7_990, 8_000)]
    [InlineData("per-channel", 8, 4_267, 5_250)]
    public void Ssd_WithEightChannels_NeedsDepthToUseThem(string queue, int depth, double least, double most) =>
        Assert.InRange(
            RunA(Text($"a: {{ vms: A, outstanding: {depth} }}", $"kind: ssd, queue: {queue}, read: 8000 IOPS")).Iops,
            least,
            most
        );

    [Fact]
    public void Disk_RandomRequests_TakeASeekAndATransfer()
    {
        GroupResult a = RunA(Text("a: { vms: A, outstanding: 1, size: 64 KB }", Disk, duration: "60 s"));

        Near(5 + 0.625, a.MeanLatencyMs, 1);
        Near((5 * 1.49) + 0.625, a.P99LatencyMs, 1);
    }

    [Theory]
    [InlineData(1)]
    [InlineData(3)]
    public void Disks_OneSequentialStream_GetsEverySpindlesTransferRate(int spindles) =>
        Near(
            spindles * 100 << 20,
            RunA(
                Text("a: { vms: A, outstanding: 4, size: 512 KB, random: 0% }", $"{Disk}, spindles: {spindles}")
            ).BytesPerSecond,
            1
        );

    [Fact]
    public void Disk_TwoSequentialStreamsOnTwoShares_SeekBetweenThem() =>
        Near(
            1000 / 5.625 / 2,
            RunA(Text("a: { vms: [A, B], outstanding: 1, size: 64 KB, random: 0% }", Disk, duration: "60 s")).Iops,
            1
        );

    [Theory]
    [InlineData("bandwidth: 10 MB/s", "outstanding: 8", 1_280)]
    [InlineData("bandwidth: 10 MB/s", "outstanding: 8, reads: 0%", 1_280)]
    [InlineData("bandwidth: 10 MB/s", "outstanding: 256, reads: 50%", 2_560)]
    [InlineData("latency: 950 us", "outstanding: 1", 500)]
    [InlineData("latency: 950 us, credits: 4", "outstanding: 32", 2_000)]
    [InlineData("latency: 950 us, credits: 4, bandwidth: 1 TB/s", "outstanding: 32, size: 128 KB", 1_000)]
    public void Link_ThatIsTheBottleneck_SetsTheRate(string link, string load, double iops) =>
        Near(iops, RunA(Text($"a: {{ vms: A, {load} }}", hosts: $"host1..2: {{ {link} }}", duration: "10 s")).Iops, 2);

    [Fact]
    public void Workload_BusyAQuarterOfTheTime_GetsAQuarter() =>
        Near(2_500, RunA(Text("a: { vms: A, outstanding: 1, busy: 5 ms, idle: 15 ms }", duration: "60 s")).Iops, 6);
}
