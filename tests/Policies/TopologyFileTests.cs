using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class TopologyFileTests
{
    [Fact]
    public void Read_RangesAndLists_LinkEachToEach()
    {
        Topology topology = Sample.Topology(
            """
            links: [{from: hv1..2, to: [a, b], bandwidth: 8 Gbps}]
            devices: {array: {shares: [X, '\\FS1.contoso.com\vms'], server: nas, capacity: 900 IOPS, threshold: 5 ms}}
            """
        );

        Assert.Equal(
            [new("hv1", "a", 1e9), new("hv1", "b", 1e9), new("hv2", "a", 1e9), new Link("hv2", "b", 1e9)],
            topology.Links
        );
        Assert.True(
            topology.Devices is [{ Name: "array", Server: "nas", Capacity.Iops: 900, Threshold.Milliseconds: 5 }]
        );
        Assert.True(topology.Devices[0].Holds(new Share(@"\\fs1\vms", null, default)));
    }

    [Theory]
    [InlineData("links: [{from: a, to: b}]", "no 'bandwidth'")]
    [InlineData("links: [{from: a, bandwidth: 1 Gbps}]", "no 'to'")]
    [InlineData("links: [{from: a, to: b, bandwidth: 10}]", "unit")]
    [InlineData("links: [{from: a, to: b, bandwidth: 10 IOPS}]", "not a bandwidth")]
    [InlineData("links: [{from: a, to: A, bandwidth: 1 Gbps}]", "linked to itself")]
    [InlineData("links: [{from: 'hv*', to: b, bandwidth: 1 Gbps}]", "wildcard")]
    [InlineData(
        "links: [{from: a, to: b, bandwidth: 1 Gbps}, {from: B, to: a, bandwidth: 1 Gbps}]",
        "already linked on line 3"
    )]
    [InlineData("links: [{from: a1..90000, to: b1..90000, bandwidth: 1 Gbps}]", "limit of 20,000 links")]
    [InlineData("link: []", "links")]
    [InlineData("devices: {d: {capacity: 5 IOPS}}", "no 'shares'")]
    [InlineData("devices: {d: {shares: X}, e: {shares: x}}", "already on a device")]
    public void Read_AMistake_IsRefusedWithItsLine(string text, string message)
    {
        TopologyFile file = TopologyFile.Read($"version: 1\n\n{text}");

        Assert.Null(file.Topology);
        Assert.Equal(3, Assert.Single(file.Problems).Position.Line);
        Assert.Contains(message, file.Problems[0].Message, StringComparison.Ordinal);
    }

    [Fact]
    public void Between_TakesEveryShortestPathAndNoOther()
    {
        Network network = new(
            Sample
                .Topology(
                    """
                    links:
                      - {from: hv1, to: [a, b, long], bandwidth: 1 Gbps}
                      - {from: fs1.contoso.com, to: [a, b], bandwidth: 1 Gbps}
                      - {from: long, to: a, bandwidth: 1 Gbps}
                      - {from: island, to: hv2, bandwidth: 1 Gbps}
                    """
                )
                .Links
        );

        Assert.Equal(
            ["from hv1 to a", "from hv1 to b", "from a to fs1.contoso.com", "from b to fs1.contoso.com"],
            network.Between("HV1.contoso.com", "FS1").Select(hop => $"{hop}")
        );
        Assert.Empty(network.Between("hv2", "fs1"));
        Assert.Empty(network.Between("hv1", "fs1.fabrikam.com"));
    }
}
