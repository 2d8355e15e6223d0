using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

/// <summary>The control round for hosts that report inventories, and whose devices come and go.</summary>
public sealed class InventoryTests
{
    private readonly Fleet _fleet = new(
        epoch: 5,
        generation: 1,
        Sample.Applied("policies: [{name: p, match: {vms: vm1}}]")
    );
    private readonly List<Batch> _sent = [];
    private readonly Stage _server;

    public InventoryTests() =>
        _server = _fleet.Register(Registration("FS1", Role.Server, @"\\fs1\vms"), _sent.Add, TimeSpan.Zero);

    [Fact]
    public void Round_VmMigrates_ServerHearsOnlyOfChangesAndOfTheHostThatRunsIt()
    {
        AddHost("HV1", Vm(1, running: true, "a", "both"), Vm(2, running: true, "both"));
        AddHost("HV2");
        Assert.Equal([("//fs1/vms/a", "HV1")], Disks(Round()));

        _fleet.Take("HV2", new Inventory { Vms = { Vm(1, running: false, "a") } });
        Assert.All(Round(), batch => Assert.Null(batch.Peers));
        Assert.False(_fleet.Bindings.Apply(_fleet.Policies, _fleet.Inventories.Vms).IsRefused);

        _fleet.Take("HV1", new Inventory { Vms = { Vm(1, running: false, "a") } });
        _fleet.Take("HV2", new Inventory { Vms = { Vm(1, running: true, "a") } });
        Assert.Equal([("//fs1/vms/a", "HV2")], Disks(Round()));
    }

    [Fact]
    public void Peers_HostLostAndItsVmFailedOver_KeepsItsClientStageButNotTheVm()
    {
        Stage lost = AddHost("HV1", Vm(1, running: true, "a"));
        AddHost("HV2", Vm(1, running: true, "a"));
        Round();

        _fleet.Disconnect(lost);

        Assert.Equal([("//fs1/vms/a", "HV2")], Disks(Round()));
        Assert.Equal(
            [("FS1", false), ("HV1", true), ("HV2", true)],
            _sent[0].Peers.Hosts.Select(host => (host.Name, host.HasClientStage))
        );
    }

    [Fact]
    public void Reregister_WithNoDevices_IgnoresLateAnswersAndStillTakesEachGeneration()
    {
        ulong old = Round(answer: false)[0].Sequence;

        _fleet.Reregister(_server, Registration("FS1", Role.Server), TimeSpan.Zero);
        Assert.True(Round(answer: false) is [{ Replace: true, Devices: [], Peers: not null }]);
        _server.Take(new Acknowledgement { Sequence = old, Error = "NoSuchDevice" }, TimeSpan.Zero);
        _server.Take(new Acknowledgement { Sequence = _sent[0].Sequence }, TimeSpan.Zero);
        Assert.Equal((1u, "", false), (_server.Generation, _server.Error, _server.IsLost(TimeSpan.Zero)));

        _fleet.SetPolicies(2, PolicySet.Empty);
        Assert.Single(Round());
        Assert.Equal(2u, _server.Generation);
        Assert.Empty(Round());
    }

    [Fact]
    public void Listing_UserOnTwoHosts_IsARowForEachJoinedAlongItsPath()
    {
        Stage client = AddHost("HV1");
        _fleet.Learn(new Dictionary<string, string> { ["S-1-5-18"] = "S-1-5-18" });
        _fleet.Learn(new Dictionary<string, string> { ["S-1-5-18"] = "SYSTEM" });
        _fleet.Learn(new Dictionary<string, string> { ["S-1-5-18"] = "S-1-5-18" });

        Report(client, ".");
        Report(_server, "hv1", "10.0.0.9", ".");

        Assert.Equal(
            [("", "SYSTEM", "10.0.0.9", 1), ("", "SYSTEM", "FS1", 1), ("", "SYSTEM", "HV1", 2)],
            FlowListing
                .Of(_fleet, _fleet.CurrentPlan(Sample.Now), TimeSpan.Zero)
                .Select(flow => (flow.Vm, flow.User, flow.Host.ToUpperInvariant(), flow.Stages.Count))
        );
    }

    [Fact]
    public void Plan_CeilingOfAnIdleVm_RestsWhereItsDiskIsWhicheverWayTheServerIsNamed()
    {
        _fleet.SetPolicies(
            2,
            Sample.Applied(@"policies: [{name: p, match: {vms: vm1, shares: '\\fs1\vms'}, max: 1000 IOPS}]")
        );
        _fleet.Take("FS1", new Inventory { Addresses = { "10.0.0.5" } });
        AddHost("HV2");
        Registration host = Registration("HV1", Role.Client, @"\\10.0.0.5\vms");
        host.Inventory.Vms.Add(new HostedVm(Vm(1, running: true)) { Locations = { @"\\10.0.0.5\VMS" } });
        _fleet.Register(host, null, TimeSpan.Zero);

        Assert.Equal(
            [("FS1", 20.0, false), ("HV2", 20.0, true), ("HV1", 1000.0, true)],
            _fleet
                .CurrentPlan(Sample.Now)
                .Sites.Select(site =>
                    (
                        site.Key.Host,
                        site.Value.Buckets.Values.Single().Resting.Iops,
                        site.Value.Settings.ServerChargesUsers
                    )
                )
        );
    }

    [Fact]
    public void Learn_AccountsThatNoSelectorFits_MakeNoPlanAndNoRules()
    {
        _fleet.SetPolicies(2, Sample.Applied("policies: [{name: p, match: {users: backup}}]"));
        Round();

        Assert.False(
            _fleet.Learn(Enumerable.Range(0, 100).ToDictionary(user => $"S-1-5-21-{user}", user => $@"C\user{user}"))
        );
        Assert.Equal(@"C\user7", _fleet.CurrentPlan(Sample.Now).Users.NameOf("S-1-5-21-7"));
        Assert.True(_fleet.Learn(new Dictionary<string, string> { ["S-1-5-21-500"] = @"C\Backup" }));
        Assert.Equal(
            ["S-1-5-21-500", ""],
            _fleet.CurrentPlan(Sample.Now).Sites.Values.Single().Rules.Values.Select(rule => rule.Vm)
        );
        Assert.True(_fleet.Learn(new Dictionary<string, string> { ["S-1-5-21-500"] = @"C\renamed" }));
    }

    [Fact]
    public void Bindings_HostOfTheBoundVmLeaves_GoToASuccessorButNotToANamesake()
    {
        Stage first = AddHost("HV1", Vm(1, running: true));
        Round();
        AddHost("HV2", new HostedVm(Vm(2, running: true)) { Name = "vm1" });
        Assert.Contains(
            "several VMs",
            _fleet.Bindings.Apply(_fleet.Policies, _fleet.Inventories.Vms).Problems.Single().Message,
            StringComparison.Ordinal
        );

        _fleet.Disconnect(first);
        _fleet.Forget(stage => stage == first);
        Assert.Equal(Sample.VmId(1), _fleet.Bindings.Ids["vm1"]);

        AddHost("HV3", new HostedVm(Vm(3, running: true)) { Name = "vm1" });
        Assert.Equal(Sample.VmId(3), _fleet.Bindings.Ids["vm1"]);
    }

    private static void Report(Stage stage, params string[] hosts) =>
        stage.Take(
            new Report
            {
                TimeNs = 1,
                Flows =
                {
                    hosts.Select(
                        (host, i) =>
                            new FlowCounters
                            {
                                Id = (ulong)i,
                                Vm = "S-1-5-18",
                                Host = host,
                                Held = 1,
                            }
                    ),
                },
            },
            TimeSpan.Zero
        );

    private static Registration Registration(string host, Role role, params string[] shares) =>
        new()
        {
            Host = host,
            Stage = $"{role}",
            Role = role,
            Inventory = new(),
            Devices = { shares.Select(share => new Device { Share = share, Location = share }) },
        };

    private static HostedVm Vm(int number, bool running, params string[] disks) =>
        new()
        {
            Id = $"{Sample.VmId(number)}",
            Name = $"vm{number}",
            Running = running,
            Disks = { @"D:\local.vhdx", disks.Select(disk => $@"\\fs1.contoso.com\vms\{disk}") },
        };

    private static IEnumerable<(string, string)> Disks(List<Batch> sent) =>
        Assert.Single(sent).Peers.Disks.Select(disk => (disk.Path, disk.Host));

    private Stage AddHost(string host, params HostedVm[] vms)
    {
        Registration registration = Registration(host, Role.Client, @"\\FS1.contoso.com\vms");
        registration.Inventory.Vms.Add(vms);
        return _fleet.Register(registration, batch => Assert.Null(batch.Peers), TimeSpan.Zero);
    }

    private List<Batch> Round(bool answer = true)
    {
        _sent.Clear();
        (Plan plan, Allocation allocation, _) = _fleet.BeginRound(Sample.Now, TimeSpan.Zero);
        _fleet.FinishRound(plan, allocation, TimeSpan.Zero);
        _sent
            .FindAll(_ => answer)
            .ForEach(batch => _server.Take(new Acknowledgement { Sequence = batch.Sequence }, TimeSpan.Zero));
        return _sent;
    }
}
