using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

/// <summary>The control round on a virtual clock, with two client stages whose reports the test writes.</summary>
public sealed class FleetTests
{
    private const string Tenant = "vms: {a: {uid: 1}}\npolicies: [{name: tenant, match: {vms: [a]}, max: 1000 IOPS}]";

    private readonly Fleet _fleet = new(epoch: 5, generation: 1, Sample.Applied(Tenant));
    private readonly List<(int Host, Batch Batch)> _sent = [];
    private readonly Stage[] _hosts;
    private readonly FlowCounters[] _flows;
    private TimeSpan _now = TimeSpan.FromSeconds(100);

    public FleetTests()
    {
        _hosts =
        [
            .. Enumerable
                .Range(0, 2)
                .Select(host =>
                    _fleet.Register(
                        new Registration
                        {
                            Host = $"h{host}",
                            Stage = "s",
                            Role = Role.Client,
                            Devices = { new Device { Share = "X" } },
                        },
                        batch => _sent.Add((host, batch)),
                        _now
                    )
                ),
        ];
        Round();
        ulong id = _sent[0].Batch.Devices[0].Buckets[0].Id;
        _flows =
        [
            .. _hosts.Select(_ => new FlowCounters
            {
                Id = 1,
                Queue = id,
                Vm = "uid:1",
                CreatedNs = (ulong)_now.TotalNanoseconds,
                BucketWaitNs = { [id] = 0 },
                TimeHeld = new(),
            }),
        ];
        Report(TimeSpan.Zero, false, false);
    }

    [Fact]
    public void Round_NothingChanged_SendsNothing()
    {
        Assert.All(_sent, sent => Assert.True(sent.Batch is { Replace: true, Epoch: 5 }));

        Assert.Empty(Round());
        Assert.All(_hosts, host => Assert.Equal(1u, host.Generation));
    }

    [Fact]
    public void Amend_ADividedCeiling_ScalesTheSlicesAtOnceAndEndsAsANewPlanWould()
    {
        Report(TimeSpan.FromSeconds(1), true, false);
        Round();
        _sent.Clear();

        Assert.False(_fleet.Amend(Ceiling("3000 IOPS"), Sample.Now, _now));

        Assert.Equal([(0, 2u), (1, 2u)], _sent.Select(sent => (sent.Host, sent.Batch.Generation)));
        Assert.Equal([(0, 3000.0), (1, 30.0)], Slices(_sent));
        Plan amended = _fleet.CurrentPlan(Sample.Now);
        Plan anew = _fleet.PlanFor(_fleet.Policies, _fleet.Bindings, Sample.Now);
        Assert.All(anew.Sites, site => Assert.Equal(site.Value.Buckets, amended.Sites[site.Key].Buckets));
        Assert.Equal(anew.PoliciesByQueue, amended.PoliciesByQueue);
        Assert.Equal(anew.Tree.Roots, amended.Tree.Roots);
    }

    [Fact]
    public void Amend_OfAnotherSharesCeiling_StillNamesTheDeviceSoThatTheSlaveKeepsItsRules()
    {
        _fleet.SetPolicies(2, Sample.Applied("policies: [{name: y, match: {shares: [Y]}, max: 9 IOPS}]"));
        Round();
        _sent.Clear();

        Assert.False(_fleet.Amend(Ceiling("3000 IOPS"), Sample.Now, _now));

        Assert.Equal(2, _sent.Count);
        Assert.All(_sent, sent => Assert.True(sent.Batch is { Generation: 3, Devices: [{ Buckets.Count: 0 }] }));
    }

    [Fact]
    public void Register_AfterARestartWithTheOtherHostAway_LeavesThatHostWhatItHeld()
    {
        Report(TimeSpan.FromMilliseconds(50), false, true);
        DeviceChanges held = Round().Single(sent => sent.Host == 0).Batch.Devices[0];
        Fleet restarted = new(epoch: 6, generation: 1, _fleet.Policies);
        Array.ForEach(_hosts, host => restarted.Register(new(host.Registration), send: null, _now));
        new Round(restarted, Sample.Now, _now).Finish(_now);
        _sent.Clear();

        _hosts[0] = restarted.Register(
            new(_hosts[0].Registration) { Slices = { held } },
            batch => _sent.Add((0, batch)),
            _now
        );
        Report(TimeSpan.FromMilliseconds(50), true, false);
        Report(TimeSpan.FromMilliseconds(50), true, false);
        new Round(restarted, Sample.Now, _now).Finish(_now);

        Assert.InRange(Slices(_sent).Single().Item2, 1, 60);
    }

    [Fact]
    public void Amend_InTheMiddleOfARoundAndWithStagesBehind_IsNotUndoneAndReachesThemLater()
    {
        (Plan plan, Allocation allocation, _) = _fleet.BeginRound(Sample.Now, _now);
        _sent.Clear();
        bool[] needRounds =
        [
            .. Enumerable.Range(1, 5).Select(step => _fleet.Amend(Ceiling($"{step} MB/s"), Sample.Now, _now)),
        ];
        _sent.ForEach(sent => _hosts[sent.Host].Take(new Acknowledgement { Sequence = sent.Batch.Sequence }, _now));
        _sent.Clear();

        _fleet.FinishRound(plan, allocation, _now);

        Assert.Equal([false, false, false, false, true], needRounds);
        Assert.Empty(_sent);
        Assert.Equal(5 << 20, Round().Sum(sent => sent.Batch.Devices[0].Buckets[0].Rates.Bytes));
        Assert.All(_hosts, host => Assert.Equal(6u, host.Generation));
    }

    [Fact]
    public void Round_OnePolicyAdded_SendsOnlyTheDifference()
    {
        _fleet.SetPolicies(
            2,
            Sample.Applied($"{Tenant[..^1]}, {{name: rest, match: {{}}, weight: 5}}]", _fleet.Policies)
        );

        Assert.All(Round(), sent =>
            Assert.True(
                sent.Batch
                    is
                {
                    Replace: false,
                    Devices: [{ Rules.Count: 1, Queues.Count: 1, Buckets.Count: 0, RemovedRules.Count: 0 }]
                }
            )
        );
        Assert.All(_hosts, host => Assert.Equal(2u, host.Generation));
    }

    [Fact]
    public void Round_DemandMovesToAnotherHost_LowersBeforeItRaises()
    {
        Report(TimeSpan.FromMilliseconds(50), true, false);
        Assert.Equal([(1, 10.0), (0, 1000.0)], Slices(Round()));

        Report(TimeSpan.FromMilliseconds(50), true, true);

        // Together they have had 1,600 IOPS for 50 ms, and repay those 30 requests over a second.
        Assert.Equal([(0, 485.0), (1, 485.0)], Slices(Round()));
    }

    [Fact]
    public void Round_CeilingShortWhileFlowsWait_IsWidenedByATenthAtMostAndNotForALostHostsSlice()
    {
        // 800 IOPS of 1,000.
        double SliceAfter(int rounds)
        {
            for (int round = 0; round < rounds; round++)
            {
                Report(TimeSpan.FromMilliseconds(100), true, false);
                Round();
            }

            return Math.Round(_hosts[0].SlicesAt(_hosts[0].Flows.Keys.Single()).Values.Single().Rates.Iops);
        }

        Assert.Equal((1040, 1100), (SliceAfter(3), SliceAfter(20)));

        Report(TimeSpan.FromMilliseconds(100), true, true);
        Round();
        _fleet.Disconnect(_hosts[1]);
        Assert.InRange(SliceAfter(20), 300, 500);
    }

    [Fact]
    public void Round_StageRefusedABatch_IsNotInForceUntilItHasEverythingAnew()
    {
        _fleet.SetPolicies(2, PolicySet.Empty);
        Round(error: "OutOfMemory");
        Assert.Equal((null, "OutOfMemory"), (_hosts[0].Generation, _hosts[0].Error));
        Assert.Empty(Round());

        _now += TimeSpan.FromSeconds(1);
        Assert.Equal([true, true], Round().Select(sent => sent.Batch.Replace));
        Assert.Equal((2u, ""), (_hosts[0].Generation, _hosts[0].Error));
    }

    [Fact]
    public void Round_StageNeverAnswers_GetsABoundedNumberOfBatches()
    {
        _sent.Clear();
        for (uint generation = 2; generation < 50; generation++)
        {
            _fleet.SetPolicies(generation, PolicySet.Empty);
            (Plan plan, Allocation allocation, _) = _fleet.BeginRound(Sample.Now, _now);
            _fleet.FinishRound(plan, allocation, _now);
        }

        Assert.Equal(4, _sent.Count(sent => sent.Host == 0));
    }

    [Fact]
    public void Listing_ThrottledFlow_ShowsRawAndNormalizedRatesTimeHeldAndTheLimit()
    {
        Report(TimeSpan.FromSeconds(1), true, false);
        Report(TimeSpan.FromSeconds(1), true, false);

        Flow flow = Assert.Single(FlowListing.Of(_fleet, _fleet.CurrentPlan(Sample.Now), _now));
        Assert.Equal(("tenant", "a", "Ok", "max 1000 IOPS"), (flow.Policy, flow.Vm, flow.Status, flow.Limit));
        Assert.Equal(
            (100.0, 800.0, 6553600.0, 30.0),
            (flow.Iops, flow.NormalizedIops, flow.BytesPerSecond, flow.HeldMs)
        );
        Assert.Equal(
            "LostCommunication",
            FlowListing.Of(_fleet, _fleet.CurrentPlan(Sample.Now), _now + TimeSpan.FromSeconds(6)).Single().Status
        );
    }

    [Fact]
    public void Explanation_ListsOnlyThePoliciesThatCanClaimTheVm_WithWhatTheirPoolsMakeOfThem()
    {
        _fleet.SetPolicies(
            2,
            Sample.Applied(
                """
                vms: {a: {uid: 1}, b: {uid: 2}}
                policies:
                  - {name: pool, min: 400 IOPS, max: 900 IOPS, priority: low}
                  - {name: other, parent: pool, match: {vms: b}, weight: 300}
                  - {name: log, match: {vms: a, disks: log.vhdx}}
                  - {name: own, parent: pool, match: {vms: a}, max: [2000 IOPS, 1 MB/s]}
                  - {name: rest, match: {}}
                caps: [{match: {vms: a}, max: 50 IOPS}]
                """
            )
        );
        Plan plan = _fleet.CurrentPlan(Sample.Now);

        ExplainReply reply = Explanation.Of("A", _fleet, plan, _now)!;

        Assert.Equal(["log", "own"], reply.Policies.Select(policy => policy.Name));
        Assert.True(
            reply.Policies[1]
                is
            {
                Ancestors: ["pool"],
                FloorIops: 100,
                CeilingIops: 900,
                CeilingBytesPerSecond: 1 << 20,
                Priority: 1
            }
        );
        Assert.Equal(["cap 50 IOPS"], reply.Caps);
        Assert.Null(Explanation.Of("c", _fleet, plan, _now));
    }

    private static IEnumerable<(int, double)> Slices(List<(int Host, Batch Batch)> sent) =>
        sent.Select(each => (each.Host, Math.Round(each.Batch.Devices[0].Buckets[0].Rates.NormalizedIos)));

    private CeilingChange Ceiling(string max) =>
        CeilingChange.Of(_fleet.Policies, _fleet.Policies.Policies[0], [max]).Change!;

    // A busy host does 100 requests of 64 KB a second, each held for 30 ms, and waits for its bucket all the time.
    private void Report(TimeSpan interval, params bool[] busy)
    {
        _now += interval;
        foreach ((Stage host, FlowCounters flow, bool isBusy) in _hosts.Zip(_flows, busy))
        {
            ulong requests = isBusy ? (ulong)(interval.TotalSeconds * 100) : 0;
            (flow.Reads, flow.NormalizedIos, flow.Bytes) = (
                flow.Reads + requests,
                flow.NormalizedIos + (8 * requests),
                flow.Bytes + (65536 * requests)
            );
            flow.Released += requests;
            flow.TimeHeld.TotalNs += requests * 30_000_000;
            flow.BucketWaitNs[flow.Queue] += isBusy ? (ulong)interval.TotalNanoseconds : 0;
            host.Take(
                new Report
                {
                    TimeNs = (ulong)_now.TotalNanoseconds,
                    WithHistograms = true,
                    Flows = { isBusy ? [flow.Clone()] : Array.Empty<FlowCounters>() },
                },
                _now
            );
        }
    }

    private List<(int Host, Batch Batch)> Round(string error = "")
    {
        _sent.Clear();
        (Plan plan, Allocation allocation, _) = _fleet.BeginRound(Sample.Now, _now);
        _fleet.FinishRound(plan, allocation, _now);
        _sent.ForEach(sent =>
            _hosts[sent.Host].Take(new Acknowledgement { Sequence = sent.Batch.Sequence, Error = error }, _now)
        );
        return _sent;
    }
}
