using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class PoolTests
{
    private const string Vms = "shares: {X: {capacity: 1000 IOPS}}\nvms: {a: {uid: 1}, b: {uid: 2}, c: {uid: 3}}";
    private static readonly Site Server = new("fs1", "s", 0, SiteRole.Server, "X", "/srv/vms");

    [Theory]
    [InlineData("{name: p, parent: q}", "no policy has that name")]
    [InlineData("{name: p, parent: P}", "circle")]
    [InlineData("{name: p, per: vm}, {name: q, parent: p}", "both 'per' and children")]
    [InlineData(
        "{name: p, min: 5 IOPS}, {name: q, parent: p}, {name: r, parent: q, min: 6 IOPS}",
        "a shortfall of 1 IOPS"
    )]
    [InlineData(
        "{name: p, max: 5 IOPS}, {name: q, parent: p, per: vm, match: {vms: [a, b]}, min: 4 IOPS}",
        "its 'max' is 5 IOPS: a shortfall of 3 IOPS"
    )]
    [InlineData("{name: p}, {name: q, parent: p, min: 5 IOPS}, {name: r, parent: p, min: 1 MB/s}", "must share a unit")]
    [InlineData("{name: p, per: vm, match: {}, min: 400 IOPS}", "a shortfall of 200 IOPS")]
    [InlineData(
        "{name: p, min: 1100 IOPS}, {name: q, parent: p, match: {shares: X}, min: 600 IOPS}",
        "a shortfall of 100 IOPS"
    )]
    [InlineData("{name: p, max: 128 IOPS}, {name: q, parent: p, min: 3 MB/s}", "a shortfall of 2 MB/s")]
    public void Read_UnsoundPools_AreRefusedWithTheReason(string policies, string reason)
    {
        PolicyFile file = PolicyFile.Read($"version: 1\n{Vms}\npolicies: [{policies}]");

        Problem error = Assert.Single(file.Problems, problem => !problem.IsWarning);
        Assert.Contains(reason, error.Message, StringComparison.Ordinal);
        Assert.Equal(4, error.Position.Line);
    }

    [Theory]
    [InlineData(Limits.PoolDepth, "", true)]
    [InlineData(50_000, "", false)]
    [InlineData(Limits.NestedCeilings + 1, ", max: 9 IOPS", false)]
    public void Read_AChainOfPools_IsTakenUpToTheLimits(int depth, string more, bool taken)
    {
        IEnumerable<string> chain = Enumerable
            .Range(1, depth - 1)
            .Select(level => $"{{name: p{level}, parent: p{level - 1}{more}}}");

        PolicyFile file = PolicyFile.Read(
            $"version: 1\npolicies: [{{name: p0, min: 1 IOPS{more}}}, {string.Join(", ", chain)}]"
        );

        Assert.Equal(
            taken ? 0 : 1,
            file.Problems.Count(problem => problem.Message.Contains("past the limit", StringComparison.Ordinal))
        );
        Assert.Equal(taken, file.Policies is not null);
    }

    [Fact]
    public void Export_OfPools_ReadsBackTheSame()
    {
        PolicySet set = Sample.Applied(
            "policies: [{name: p, spare: by-min, priority: low}, {name: q, parent: P, per: disk, priority: normal, match: {}}]"
        );

        PolicySet again = Sample.Valid(PolicyDocument.ToYaml(set));

        Assert.Equal(
            (SpareRule.ByMin, "P", Per.Disk, true),
            (again.Policies[0].Spare, again.Policies[1].Parent, again.Policies[1].Per, again.Policies[1].SetsPriority)
        );
    }

    [Fact]
    public void Plan_Pool_DividesItsFloorAndWeightAndPassesOnItsPriority()
    {
        Plan plan = PlanOf(
            """
            {name: p, min: 900 IOPS, weight: 300, priority: low},
            {name: a, parent: p, match: {vms: a}, min: 400 IOPS},
            {name: b, parent: p, match: {vms: b}, weight: 200, priority: normal}
            """
        );

        QueueService[] queues = [QueueOf(plan, "uid:1"), QueueOf(plan, "uid:2")];
        double unclaimed = plan.Sites[Server].Queues[SitePlan.DefaultQueue].Weight.PerSecond;
        Assert.Equal(
            [(400, 1, 1), (500, 2, 4)],
            queues.Select(queue =>
                (queue.Floor.PerSecond, Math.Round(queue.Weight.PerSecond / unclaimed, 6), queue.Priority)
            )
        );
    }

    [Fact]
    public void Plan_PerDisk_GivesEachVmAndEachKnownDiskTheWholeBudget()
    {
        Plan plan = PlanOf(
            "{name: p, per: disk, match: {}, max: 100 IOPS}",
            new Census { DiskNames = [("uid:1", "OS.VHDX"), ("uid:1", "LOG.VHDX")] }
        );

        Rule[] rules =
        [
            .. plan.Sites[Server]
                .Rules.Values.Where(rule => rule.Target != SitePlan.DefaultQueue)
                .OrderBy(rule => rule.Rank),
        ];
        Assert.Equal(
            ["uid:1 OS.VHDX", "uid:1 LOG.VHDX", "uid:1 ", "uid:2 ", "uid:3 ", " "],
            rules.Select(rule => $"{rule.Vm} {rule.Disk}")
        );
        Assert.Equal(Enumerable.Repeat(100.0, 6), plan.Sites[Server].Buckets.Values.Select(slice => slice.Rates.Iops));
        Assert.Equal((4, true), (plan.CopiesOf(plan.Tree.Roots[0]), plan.Sites[Server].Settings.AskUnknownVms));
    }

    [Fact]
    public void Allocation_SiblingIdle_LendsItsFloorWeightAndShareOfTheCeilingWithinThePool()
    {
        Plan plan = PlanOf(
            """
            {name: p, min: 600 IOPS, max: 900 IOPS, weight: 300},
            {name: a, parent: p, match: {vms: a}},
            {name: b, parent: p, match: {vms: b}, weight: 200},
            {name: c, parent: p, match: {vms: c}, weight: 300}
            """
        );
        PoolPlan pool = plan.PoolsByQueue.Values.First();
        ulong[] busy = [RuleOf(plan, "uid:1").Target, RuleOf(plan, "uid:2").Target];

        Allocation round = Round(plan, [], [.. busy.Select(queue => Busy(plan, Server, queue))]);

        Assert.Equal(
            [(200, 1e7, 300), (400, 2e7, 600)],
            busy.Select(queue =>
                (
                    Math.Round(round.QueuesAt(Server)[queue].Floor.PerSecond),
                    Math.Round(round.QueuesAt(Server)[queue].Weight.PerSecond),
                    Math.Round(round.BucketsAt(Server)[pool.Shares[queue].Id].Rates.Iops)
                )
            )
        );

        // With the controller away, the pool's own bucket is what binds.
        Assert.All(round.BucketsAt(Server).Values, slice => Assert.Equal(900, slice.Resting.Iops));
    }

    [Fact]
    public void Round_AChildWithNoFloorBesideAnIdleOneThatHasItAll_IsLentIt()
    {
        Plan plan = PlanOf(
            "{name: p, min: 600 IOPS}, {name: a, parent: p, match: {vms: a}, min: 600 IOPS}, {name: b, parent: p, match: {vms: b}}"
        );
        ulong b = RuleOf(plan, "uid:2").Target;

        Assert.Equal(600, Round(plan, [], Busy(plan, Server, b)).QueuesAt(Server)[b].Floor.PerSecond, 1);
    }

    [Fact]
    public void Round_ALeafThatMovesNoBytes_LeavesThemToItsSibling()
    {
        Plan plan = PlanOf(
            """
            {name: p, max: [1000 IOPS, 2 MB/s]}, {name: b, parent: p, match: {vms: b}},
            {name: a, parent: p, match: {vms: a, operations: create}, min: 100 IOPS}
            """
        );
        ulong[] leaves = [RuleOf(plan, "uid:1").Target, RuleOf(plan, "uid:2").Target];

        Allocation round = Round(plan, [], Busy(plan, Server, leaves[0], size: 0), Busy(plan, Server, leaves[1]));

        Rates[] shares = [.. leaves.Select(leaf => round.BucketsAt(Server)[ShareOf(plan, leaf)].Rates)];
        Assert.InRange(shares[0].Iops, 500, 750);
        Assert.Equal(2 << 20, shares[1].BytesPerSecond, 0);
    }

    [Theory]
    [InlineData(true, 50)]
    [InlineData(false, 980)]
    public void Round_WithAHostLost_GivesTheOtherWhatThatOneCannotUse(bool wasBusy, double left)
    {
        Site[] hosts = [.. "12".Select(host => new Site($"hv{host}", "s", 0, SiteRole.Client, "X", ""))];
        Plan plan = new(
            Sample.Applied(
                $"{Vms}\npolicies: [{{name: p, max: 1000 IOPS}}, {{name: q, parent: p, per: vm, match: {{vms: [a, b]}}}}]"
            ),
            hosts,
            new Census(),
            Sample.Now
        );
        ulong Leaf(string vm) => plan.Sites[hosts[0]].Rules.Values.Single(rule => rule.Vm == vm).Target;
        var first = wasBusy ? Busy(plan, hosts[0], Leaf("uid:1")) : Busy(plan, hosts[1], Leaf("uid:2"));
        IReadOnlyDictionary<ulong, Slice> held = Round(plan, [], first).BucketsAt(hosts[0]);

        Allocation round = Round(plan, new() { [hosts[0]] = held }, first, Busy(plan, hosts[1], Leaf("uid:2")));

        Assert.InRange(round.BucketsAt(hosts[1])[ShareOf(plan, Leaf("uid:2"))].Rates.Iops, left - 30, left + 10);
        Assert.InRange(round.BucketsAt(hosts[1])[plan.Ceilings.Keys.Single()].Resting.Iops, left - 30, left + 10);
    }

    private static ulong ShareOf(Plan plan, ulong queue) => plan.PoolsByQueue[queue].Shares[queue].Id;

    private static (Site, ulong, FlowDemand) Busy(Plan plan, Site site, ulong queue, int size = 8192)
    {
        FlowDemand demand = new();
        demand.Observe(
            1,
            new Rates(450, 450 * size),
            450,
            9,
            [.. plan.Sites[site].Queues[queue].Buckets.Select(bucket => KeyValuePair.Create(bucket, 1.0))],
            windowWait: 1,
            inFlight: 0
        );
        return (site, queue, demand);
    }

    private static Allocation Round(
        Plan plan,
        Dictionary<Site, IReadOnlyDictionary<ulong, Slice>> lost,
        params (Site, ulong, FlowDemand)[] flows
    ) => new(plan, flows, lost, new DeviceWindows(), new CeilingLedger(), new Dictionary<ulong, Rates>(), _ => null);

    private static Plan PlanOf(string policies, Census? census = null) =>
        new(
            Sample.Applied($"{Vms}\npolicies: [{policies.ReplaceLineEndings(" ")}]"),
            [Server],
            census ?? new Census(),
            Sample.Now
        );

    private static Rule RuleOf(Plan plan, string vm) => plan.Sites[Server].Rules.Values.Single(rule => rule.Vm == vm);

    private static QueueService QueueOf(Plan plan, string vm) => plan.Sites[Server].Queues[RuleOf(plan, vm).Target];
}
