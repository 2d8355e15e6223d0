using IOFlow.Policies.Admission;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

/// <summary>a runs on hv1 and b on hv2; c has not been seen.</summary>
public sealed class PathAdmissionTests
{
    private static readonly ILookup<string, string> Hosts = new[] { ("uid:1", "hv1"), ("uid:2", "hv2") }.ToLookup(
        vm => vm.Item1,
        vm => vm.Item2
    );

    /// <param name="expected">MB/s on hv1's, hv2's and the server's link: towards the server, and back.</param>
    [Theory]
    [InlineData("match: {vms: a}, min: 30 MB/s", new[] { 30, 30, 0, 0, 30, 30 })]
    [InlineData("match: {vms: [a, b]}, min: 30 MB/s", new[] { 30, 30, 30, 30, 30, 30 })]
    [InlineData("match: {vms: [a, b]}, per: vm, min: 30 MB/s", new[] { 30, 30, 30, 30, 60, 60 })]
    [InlineData("match: {vms: a, operations: write}, min: 1280 IOPS", new[] { 10, 0, 0, 0, 10, 0 })]
    [InlineData("match: {vms: c, operations: read}, min: 30 MB/s", new[] { 0, 0, 0, 0, 0, 30 })]
    [InlineData("match: {vms: unborn}, min: 30 MB/s", new[] { 0, 0, 0, 0, 30, 30 })]
    [InlineData("match: {}, min: 30 MB/s", new[] { 30, 30, 30, 30, 30, 30 })]
    [InlineData("min: 30 MB/s}, {name: q, parent: p, match: {vms: b}, min: 5 MB/s", new[] { 0, 0, 30, 30, 30, 30 })]
    [InlineData("match: {vms: a}, max: 30 MB/s", new[] { 0, 0, 0, 0, 0, 0 })]
    public void Reserved_CountsAFloorOnceOnEachLinkThatItsIoCrosses(string policy, int[] expected)
    {
        PathAdmission admission = Admit($"{{name: p, {policy}}}");

        Assert.Equal(
            expected,
            from link in Sample.Topology(Rack.Links).Links
            from hop in new Hop[] { new(link, true), new(link, false) }
            select (int)Math.Round(admission.Reserved(hop) * link.BytesPerSecond / (1 << 20))
        );
    }

    [Fact]
    public void Problems_FloorsPastALink_NameTheLinkThePolicyAndTheShortfall()
    {
        Problem problem = Assert.Single(
            Admit(
                    "{name: p, match: {vms: a}, min: 90 MB/s},\n {name: q, match: {vms: b, operations: read}, min: 80 MB/s}"
                )
                .Problems(Admit(""))
        );

        Assert.Equal(
            (
                4,
                false,
                "'q' is not admitted: the floors on the link from fs to switch add up to 170 MB/s of its capacity of 150 MB/s, a shortfall of 20 MB/s"
            ),
            (problem.Position.Line, problem.IsWarning, problem.Message)
        );
    }

    [Theory]
    [InlineData(110, true)]
    [InlineData(120, true)]
    [InlineData(121, false)]
    public void Problems_OnAnEdgeThatIsAlreadyPastItsCapacity_RefuseOnlyMore(int floor, bool warning)
    {
        static PathAdmission Of(int floor) =>
            Admit($"{{name: p, match: {{vms: a, operations: read}}, min: {floor} MB/s}}");

        Assert.Equal(warning, Assert.Single(Of(floor).Problems(Of(120))).IsWarning);
    }

    [Fact]
    public void Problems_FloorsOnTwoSharesOfOneDevice_AddUpAndOneOnBothCountsOnce()
    {
        const string Device = "devices: {array: {shares: [X, Y], capacity: 1000 IOPS}}";
        PathAdmission Of(string policies) => new(Rack.PlanOf($"policies: [{policies}]", Device), Hosts);

        Assert.Empty(Of("{name: p, match: {vms: a}, min: 1000 IOPS}").Problems(Of("")));
        Assert.Contains(
            "the floors on device 'array' add up to 1200 IOPS",
            Assert
                .Single(
                    Of("{name: p, match: {shares: X}, min: 600 IOPS}, {name: q, match: {shares: Y}, min: 600 IOPS}")
                        .Problems(Of(""))
                )
                .Message,
            StringComparison.Ordinal
        );
    }

    [Fact]
    public void Reserved_WithClientStagesAlone_FollowsTheDevicesDeclaredServer()
    {
        Hop uplink = new(Sample.Topology(Rack.Links).Links[^1], true);
        double Of(string devices) =>
            new PathAdmission(
                Rack.PlanOf("policies: [{name: p, match: {vms: a}, min: 75 MB/s}]", Rack.Links + devices, Rack.Clients),
                Hosts
            ).Reserved(uplink);

        Assert.Equal((0, 0.5), (Of(""), Of("devices: {nas: {shares: X, server: fs}}")));
    }

    [Theory]
    [InlineData("", "8:1", 1)]
    [InlineData("", "8:2", 2)]
    [InlineData("shares: {X: {capacity: 10 IOPS}}", "8:1", 2)]
    public void Storage_SharesOnOneVolume_AreOneDeviceUnlessDeclaredApart(string policy, string volume, int devices)
    {
        Site[] sites = [Rack.Servers[0] with { Volume = "8:1" }, Rack.Servers[1] with { Volume = volume }];

        Assert.Equal(devices, Rack.PlanOf(policy, sites: sites).Storage.Devices.Count);
    }

    private static PathAdmission Admit(string policies) =>
        new(Rack.PlanOf($"policies: [{policies}]", Rack.Links), Hosts);
}
