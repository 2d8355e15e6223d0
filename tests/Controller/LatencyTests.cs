using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

/// <summary>A target of 10 ms, with a client and a server stage whose reports the test writes.</summary>
public sealed class LatencyTests
{
    private const ulong Ms = 1_000_000;

    private readonly Fleet _fleet = new(
        5,
        1,
        Sample.Applied("vms: {a: {uid: 1}}\npolicies: [{name: p, match: {vms: a}, latency: 10 ms}]")
    );
    private readonly Dictionary<Role, (Stage Stage, FlowCounters Flow)> _stages = [];
    private readonly Dictionary<Role, Paths> _paths = [];
    private readonly Dictionary<Role, ulong> _sequences = [];
    private TimeSpan _now = TimeSpan.FromSeconds(100);

    public LatencyTests()
    {
        foreach (Role role in new[] { Role.Client, Role.Server })
        {
            Registration registration = new()
            {
                Host = $"{role}",
                Stage = "s",
                Role = role,
                ProbeEndpoint = role == Role.Server ? "10.0.0.9:7462" : "",
                Devices = { new Device { Share = "X" } },
            };
            Stage stage = _fleet.Register(
                registration,
                batch =>
                    (_sequences[role], _paths[role]) = (
                        batch.Sequence,
                        batch.Paths ?? _paths.GetValueOrDefault(role, new())
                    ),
                _now
            );
            _stages[role] = (
                stage,
                new FlowCounters
                {
                    Id = 1,
                    Queue = _fleet.CurrentPlan(Sample.Now).Targets.Keys.Single(),
                    Vm = "uid:1",
                    CreatedNs = (ulong)_now.TotalNanoseconds,
                }
            );
        }

        Run(0.1, new());
    }

    [Theory]
    [InlineData(false, 0.2, 0.2, 1, "", "")]
    [InlineData(false, 6, 0.2, 1, "", "")]
    [InlineData(false, 8, 0.2, 1, "10.0.0.9", "")]
    [InlineData(true, 0.2, 8, 1, "", "10.0.0.1")]
    [InlineData(false, 0.2, 0.2, 20, "", "")]
    public void Marks_AreForTheSmallDirectionOfAFlowThatTheNetworkPutsAtRisk(
        bool writes,
        double request,
        double back,
        double device,
        string fromClient,
        string fromServer
    )
    {
        Run(1, new(request, back, Device: device, Writes: writes));

        Assert.Equal("10.0.0.9:7462", Assert.Single(_paths[Role.Client].Probes).Endpoint);
        Assert.Equal((fromClient, fromServer), (Marked(Role.Client), Marked(Role.Server)));

        Run(4.5, new(Writes: writes));
        Assert.Equal(("", ""), (Marked(Role.Client), Marked(Role.Server)));
    }

    [Theory]
    [InlineData(0.2, 0.2, 30, 0, 0, 1, "client-queue")]
    [InlineData(0.2, 30, 0, 0, 0, 1, "return-path")]
    [InlineData(0.2, 0.2, 0, 30, 0, 1, "connection")]
    [InlineData(0.2, 0.2, 0, 0, 30, 1, "server-queue")]
    [InlineData(0.2, 0.2, 0, 0, 0, 30, "device")]
    public void Miss_IsBlamedOnTheSegmentThatTookTheTime(
        double request,
        double back,
        double client,
        double smb,
        double server,
        double device,
        string blame
    )
    {
        Assert.True(Run(1, new()) is { Status: "Ok", Latency: { Attainment: 1, Blame: "", Probed: true } });

        Flow flow = Run(4, new(request, back, client, smb, server, device));

        Assert.Equal(("LatencyMissed", 0, blame), (flow.Status, flow.Latency.Attainment, flow.Latency.Blame));
    }

    [Fact]
    public void Probes_ThatAreLateWhileRequestsAreNot_MarkNothing()
    {
        Run(1, new(Request: 20, Smb: -20));

        Assert.Equal("", Marked(Role.Client));
    }

    [Fact]
    public void Writes_BehindACongestedRequestPath_BlameIt() =>
        Assert.Equal("request-path", Run(4, new(Request: 30, Writes: true)).Latency.Blame);

    private static Histogram With(Histogram? before, double ms, uint requests)
    {
        Histogram after = before?.Clone() ?? new() { Bins = { new uint[52] } };
        after.TotalNs += (ulong)(ms * Ms) * requests;
        after.Bins[ms == 0 ? 0 : (int)(2 * Math.Log2(ms * 1000))] += requests;
        return after;
    }

    private string Marked(Role role) => string.Concat(_paths[role].Lanes.Select(lane => lane.Address));

    // Ten requests of 4 KB every 100 ms.
    private Flow Run(double seconds, Times times)
    {
        for (int step = 0; step < seconds * 10; step++)
        {
            _now += TimeSpan.FromMilliseconds(100);
            Report(
                Role.Client,
                times.Client,
                times.Request + times.Smb + times.Server + times.Device + times.Return,
                times
            );
            Report(Role.Server, times.Server, times.Device, times);
            (Plan plan, Allocation allocation, _) = _fleet.BeginRound(Sample.Now, _now);
            _fleet.FinishRound(plan, allocation, _now);
            _sequences
                .ToList()
                .ForEach(sent => _stages[sent.Key].Stage.Take(new Acknowledgement { Sequence = sent.Value }, _now));
        }

        return Assert.Single(FlowListing.Of(_fleet, _fleet.CurrentPlan(Sample.Now), _now));
    }

    private void Report(Role role, double heldMs, double belowMs, Times times)
    {
        (Stage stage, FlowCounters flow) = _stages[role];
        ulong late = heldMs + belowMs > 10 ? 10u : 0;
        (flow.Reads, flow.Writes) = times.Writes ? (flow.Reads, flow.Writes + 10) : (flow.Reads + 10, flow.Writes);
        (flow.Released, flow.Bytes, flow.WrittenBytes) = (flow.Released + 10, flow.Bytes + 40960, flow.Writes * 4096);
        (flow.TimeHeld, flow.TimeBelow) = (With(flow.TimeHeld, heldMs, 10), With(flow.TimeBelow, belowMs, 10));
        (flow.DeviceNs, flow.Occupancy) = (flow.DeviceNs + Ms, flow.Occupancy + (ulong)(belowMs * 1000 * Ms));
        flow.Late += late;
        flow.LateNs += late * (ulong)((heldMs + belowMs) * Ms);
        flow.LateHeldNs += late * (ulong)(heldMs * Ms);
        PathTiming probes = new()
        {
            Server = $"{Role.Server}",
            Address = "10.0.0.1",
            RequestNs = (ulong)(times.Request * Ms),
            ReturnNs = (ulong)(times.Return * Ms),
            LeastNs = Ms / 5,
            Storage =
            {
                new StorageTiming
                {
                    Device = new() { Stage = "s" },
                    WaitNs = (ulong)(times.Server * Ms),
                    BelowNs = (ulong)(times.Device * Ms),
                },
            },
        };
        stage.Take(
            new Report
            {
                TimeNs = (ulong)_now.TotalNanoseconds,
                WithHistograms = true,
                Flows = { flow.Clone() },
                Paths = { role == Role.Client ? [probes] : Array.Empty<PathTiming>() },
            },
            _now
        );
    }

    /// <summary>The milliseconds that each segment takes.</summary>
    private sealed record Times(
        double Request = 0.2,
        double Return = 0.2,
        double Client = 0,
        double Smb = 0,
        double Server = 0,
        double Device = 1,
        bool Writes = false
    );
}
