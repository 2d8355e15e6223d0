using IOFlow.Controller.Flows;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

/// <summary>One flow, born in second 100. Bin 20 is from 1.024 to 1.536 ms, and bin 22 from 2.048 to 3.072.</summary>
public sealed class FlowTableTests
{
    private readonly FlowTable _table = new();

    public FlowTableTests() => Report(100, full: true);

    private FlowMeter Meter => _table.Flows.Single();

    private (double Iops, double MedianMs) Shown =>
        (
            Meter.Recent.PerSecond(flow => flow.Reads),
            Math.Round(FlowInterval.Percentile([Meter.Recent], flow => flow.TimeBelow, 0.5), 3)
        );

    [Fact]
    public void Recent_BusyThenIdleThenSlower_CoversTheLastTwoFullReports()
    {
        Report(101, full: true, Flow(reads: 100, bin: 20));
        Assert.Equal((100, 1.28), Shown);

        Report(101.5, full: false, Flow(reads: 300));
        Assert.Equal(((100, 1.28), 400), (Shown, Meter.Demand.LatestRate.Iops));

        Report(102, full: true, Flow(reads: 400, bin: 20));
        Assert.Equal((200, 1.28), Shown);

        Report(103, full: true);
        Assert.Equal((150, 1.28), Shown);

        Report(104, full: true);
        Report(105, full: true);
        Assert.Equal(((0, 0), 400UL), (Shown, Meter.Counters.Reads));

        FlowCounters slower = Flow(reads: 460, bin: 22);
        (slower.TimeBelow.Bins[20], slower.TimeBelow.Bins[22]) = (400, 60);
        Report(106, full: true, slower);
        Assert.Equal((30, 2.56), Shown);
    }

    [Fact]
    public void Take_AnIdThatIsUsedAgain_StartsFromNothing()
    {
        Report(101, full: true, Flow(reads: 500, bin: 22));

        Report(102, full: true, Flow(reads: 70, bin: 20, born: 101));

        Assert.Equal((70, 1.28), Shown);
    }

    [Fact]
    public void Take_AnIdTwiceInOneReport_CountsTheFirst()
    {
        Report(101, full: true, Flow(reads: 100, bin: 20), Flow(reads: 900), Flow(reads: 9000, born: 99));

        Assert.Equal((100, 1.28), Shown);
    }

    [Fact]
    public void Take_AFlowThatIsIdleForAMinute_ForgetsItEvenThroughACompleteReport()
    {
        Report(101, full: true, Flow(reads: 100));
        Report(161, full: true);
        Assert.Equal(1, _table.Count);

        Report(162, full: true);
        _table.Take(
            new()
            {
                TimeNs = Nanoseconds(163),
                Complete = true,
                Flows = { Flow(reads: 100) },
            }
        );

        Assert.Equal(0, _table.Count);
    }

    private static ulong Nanoseconds(double seconds) => (ulong)(seconds * 1e9);

    private static FlowCounters Flow(uint reads, int bin = -1, int born = 100) =>
        new()
        {
            Id = 1,
            CreatedNs = Nanoseconds(born),
            Reads = reads,
            NormalizedIos = reads,
            TimeBelow = new() { Bins = { Enumerable.Range(0, bin + 1).Select(each => each == bin ? reads : 0) } },
        };

    private void Report(double second, bool full, params FlowCounters[] flows) =>
        _table.Take(
            new()
            {
                TimeNs = Nanoseconds(second),
                WithHistograms = full,
                Flows = { flows },
            }
        );
}
