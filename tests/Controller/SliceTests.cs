using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Controller;

/// <summary>What becomes of a shared budget when a host is cut off, the controller changes, or a host lies.</summary>
public sealed class SliceTests
{
    private readonly Hosts _hosts = new Hosts(
        $$"""
        vms: { vm1: { id: {{Sample.VmId(1)}} }, vm2: { id: {{Sample.VmId(2)}} }, vm3: { id: {{Sample.VmId(3)}} } }
        policies:
          - { name: tenant, match: { vms: [vm1, vm2] }, min: 400 IOPS, max: 1000 IOPS }
          - { name: other, match: { vms: [vm3] } }
        """
    ).StartController();

    private ulong Tenant => _hosts.QueueOf("tenant");

    [Fact]
    public void Host_CutOffWithTheWholeCeiling_KeepsItSoonAfterItMissesALowering()
    {
        (Hosts.Host first, Hosts.Host second) = (_hosts.Add("hv1"), _hosts.Add("hv2"));
        first.Want(Vm(1), Tenant, Tenant);
        _hosts.Run(10);

        first.IsCutOff = true;
        second.Want(Vm(2), Tenant, Tenant);
        _hosts.Run(8);

        _hosts.Run(200, () => Assert.InRange(first.SliceOf(Tenant) + second.SliceOf(Tenant), 1000, 1065));
        first.IsCutOff = false;
        _hosts.Run(40);
        Assert.All([first, second], host => Assert.InRange(host.SliceOf(Tenant), 475, 525));
    }

    [Theory]
    [InlineData(false, 1000)]
    [InlineData(true, 500)]
    public void Controller_TakingOverWithAHostAway_LeavesTheOthersWhatTheyHad(bool absenteeIsBusy, double slice)
    {
        (Hosts.Host present, Hosts.Host absent, Hosts.Host idle) = (
            _hosts.Add("hv1"),
            _hosts.Add("hv2"),
            _hosts.Add("hv3")
        );
        present.Want(Vm(1), Tenant, Tenant);
        absent.Want(Vm(2), Tenant, Tenant, flows: absenteeIsBusy ? 1 : 0);
        _hosts.Run(40);

        _hosts.StartController();
        _hosts.Call(idle);
        _hosts.Call(present);

        _hosts.Run(40, () => Assert.InRange(present.SliceOf(Tenant), 0.95 * slice, 1.05 * slice));
        Assert.Equal(1u, present.Stage.Generation);
    }

    [Fact]
    public void Controller_HearingAHostsDemandInTheMiddleOfARound_DoesNotSendItThePlannedSlice()
    {
        (Hosts.Host busy, Hosts.Host idle) = (_hosts.Add("hv1"), _hosts.Add("hv2"));
        busy.Want(Vm(1), Tenant, Tenant);
        _hosts.Run(40);
        _hosts.StartController();
        _hosts.Call(idle);
        _hosts.Call(busy);

        TimeSpan period = TimeSpan.FromMilliseconds(50);
        (Plan plan, Allocation allocation, _) = _hosts.Fleet.BeginRound(Sample.Now, _hosts.Now);
        busy.Stage.Take(busy.Report(_hosts.Now + period, period), _hosts.Now);
        _hosts.Fleet.FinishRound(plan, allocation, _hosts.Now);
        busy.Inbox.ToList().ForEach(busy.Take);

        Assert.InRange(busy.SliceOf(Tenant), 950, 1100);
        _hosts.Run(10, () => Assert.InRange(busy.SliceOf(Tenant), 950, 1100));
        Assert.Equal(1u, busy.Stage.Generation);
    }

    [Fact]
    public void Host_WhoseSlaveHasLostItsCache_KeepsTheSliceThatFitsItsDemand()
    {
        (Hosts.Host first, Hosts.Host second) = (_hosts.Add("hv1"), _hosts.Add("hv2"));
        first.Want(Vm(1), Tenant, Tenant);
        second.Want(Vm(2), Tenant, Tenant);
        _hosts.Run(40);

        first.Stage = _hosts.Fleet.Register(
            new(first.Registration) { Epoch = _hosts.Fleet.Epoch },
            first.Inbox.Enqueue,
            _hosts.Now
        );

        _hosts.Run(40, () => Assert.All([first, second], host => Assert.InRange(host.SliceOf(Tenant), 450, 550)));
        Assert.Equal(1u, first.Stage.Generation);
    }

    [Theory]
    [InlineData("a VM that runs elsewhere")]
    [InlineData("a VM that it lists too")]
    [InlineData("its own VM, in the tenant's queue")]
    [InlineData("its own VM, at the tenant's bucket")]
    public void Host_ClaimingDemandThatIsNotItsOwn_TakesNoneOfTheTenantsFloorOrCeiling(string claim)
    {
        Hosts.Host honest = _hosts.Add("hv9", 1, 2);
        honest.Want(Vm(1), Tenant, Tenant);
        _hosts.Run(10);

        Hosts.Host liar = claim.Contains("too") ? _hosts.Add("hv1", 1, 3) : _hosts.Add("hv1", 3);
        liar.Want(
            Vm(claim.Contains("own") ? 3 : 1),
            claim.Contains("bucket") ? _hosts.QueueOf("other") : Tenant,
            Tenant,
            flows: 100
        );
        _hosts.Run(40);

        Assert.InRange(honest.SliceOf(Tenant), 950, 1050);
        Assert.InRange(honest.Floors[Tenant], 380, 400);
    }

    [Fact]
    public void Host_ThatComesClaimingTheWholeCeilingAndFallsSilent_IsNotBelieved()
    {
        Hosts.Host honest = _hosts.Add("hv9", 1, 2);
        honest.Want(Vm(1), Tenant, Tenant);
        _hosts.Run(10);

        _hosts.Fleet.Register(
            new(honest.Registration)
            {
                Host = "hv1",
                Inventory = null,
                Slices = { honest.Cache.Slices },
            },
            _ => { },
            _hosts.Now
        );
        _hosts.Run(40);

        // It is sent a trickle, and may have come with the even part that is planned.
        Assert.InRange(honest.SliceOf(Tenant), 475, 1050);
    }

    [Fact]
    public void Controller_TakingOverWithAHostAway_DoesNotHandOutItsPartOfAPool()
    {
        Hosts hosts = new Hosts(
            "vms: {a: {uid: 1}}\npolicies: [{name: pool, max: 1000 IOPS}, {name: leaf, parent: pool, match: {vms: a}}, {name: rest, parent: pool, match: {}}]"
        ).StartController();
        (Hosts.Host present, Hosts.Host absent) = (hosts.Add("hv1"), hosts.Add("hv2"));
        ulong leaf = hosts.QueueOf("leaf");
        (ulong share, ulong pool) = (
            hosts.Plan.PoolsByQueue[leaf].Shares[leaf].Id,
            hosts.Plan.PoolsByQueue[leaf].Ceilings.Single().Id
        );
        present.Want("uid:1", leaf, share, backstop: pool);
        absent.Want("uid:1", leaf, share, flows: 9, backstop: pool);
        hosts.Run(40);
        Assert.InRange(absent.SliceOf(share), 850, 950);

        hosts.StartController().Call(present);

        hosts.Run(40, () => Assert.InRange(present.SliceOf(share) + absent.SliceOf(share), 950, 1050));
    }

    private static string Vm(int number) => Identity.OfVm(Sample.VmId(number));
}
