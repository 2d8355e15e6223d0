using System.Net;
using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class NetworkPolicyTests
{
    private static readonly Site Adapter = new("hv1", "network", 0, SiteRole.Network, "adapter", "Ethernet");
    private static readonly Site[] Switches =
    [
        new("hv1", "network", 1, SiteRole.Network, "switch", "External"),
        new("hv2", "network", 1, SiteRole.Network, "switch", "External"),
    ];

    [Fact]
    public void Export_OfEveryKeyForPacketsAndLatency_ReadsBackTheSame()
    {
        PolicySet set = Sample.Applied(
            """
            congestion: {factor: "0,5", mark: {dscp: 34, pcp: 5}, directions: Both}
            policies:
              - {name: db, match: {vms: a}, latency: 1.5 ms}
              - name: tenant
                match: {vms: a, network: {from: 10.0.0.0/8, to: [10.1.2.3, "FD00::/64"], ports: [445, 80-89], protocols: [TCP, 132]}}
                max: 1 Gbps
                mark: {pcp: 3}
              - {name: rest, match: {network: {}}, priority: low}
            """
        );

        PolicySet again = Sample.Valid(PolicyDocument.ToYaml(set));

        Assert.Equal(new Congestion(0.5, new Mark(34, 5), true), again.Congestion);
        Assert.Equal(
            (TimeSpan.FromMilliseconds(1.5), new Mark(null, 3)),
            (again.Policies[0].Latency, again.Policies[1].Mark)
        );
        NetworkMatch packets = again.Policies[1].Match[0].Network!;
        Assert.Equal(["10.1.2.3/32", "fd00::/64"], packets.To.Select(subnet => $"{subnet}"));
        Assert.Equal([new(445, 445), new(80, 89)], packets.Ports);
        Assert.Equal([IpProtocol.Tcp, (IpProtocol)132], packets.Protocols);
        Assert.True(again.Policies[2].IsNetwork);
        Assert.Equal(PolicyDocument.ToCanonicalJson(set), PolicyDocument.ToCanonicalJson(again));
    }

    [Theory]
    [InlineData("match: {network: {to: 10.1}}", "not an address or a subnet")]
    [InlineData("match: {network: {to: 10.0.0.010}}", "not an address or a subnet")]
    [InlineData("match: {network: {to: 10.0.1.7/24}}", "10.0.1.0/24 for its subnet")]
    [InlineData("match: {network: {to: 10.0.1.0/33}}", "32")]
    [InlineData("match: {network: {ports: 90..80}}", "runs backwards")]
    [InlineData("match: {network: {ports: 70000}}", "65")]
    [InlineData("match: {network: {ports: 53 123}}", "write several as a list")]
    [InlineData("match: {network: {from: 10.0.0.0/8, to: 'fd00::/64'}}", "can never both fit")]
    [InlineData("match: {network: {protocols: tpc}}", "tcp")]
    [InlineData("match: {network: }", "write 'network: {}'")]
    [InlineData("match: {network: {}, disks: a.vhdx}", "'disks' does not go with 'network'")]
    [InlineData("match: [{network: {}}, {vms: a}]", "cannot share a budget")]
    [InlineData("match: {network: {}}, latency: 5 ms", "'latency' is for storage")]
    [InlineData("match: {network: {}}, max: 5 IOPS", "must be in bits or bytes a second")]
    [InlineData("match: {network: {}}, mark: {dscp: 64}", "63")]
    [InlineData("match: {network: {}}, mark: {}", "neither 'dscp' nor 'pcp'")]
    [InlineData("match: {}, mark: {dscp: 1}", "needs 'network'")]
    [InlineData("match: {}, latency: 10", "ms")]
    public void Read_BadPolicy_SaysWhy(string keys, string message)
    {
        PolicyFile file = PolicyFile.Read($"version: 1\npolicies:\n- {{name: p, {keys}}}");

        Assert.Null(file.Policies);
        Assert.Contains(file.Problems, problem => problem.Position.Line == 3 && problem.Message.Contains(message));
    }

    [Theory]
    [InlineData("{network: {to: 10.0.0.0/8}}", "{network: {to: 10.1.0.0/16, ports: 80}}", true)]
    [InlineData("{network: {to: 10.1.0.0/16}}", "{network: {to: 10.0.0.0/8}}", false)]
    [InlineData("{network: {}}", "{vms: a, network: {}}", false)]
    [InlineData("{}", "{network: {}}", false)]
    [InlineData("{network: {}}", "{}", false)]
    public void Read_TwoPolicies_RefusesTheSecondOnlyIfTheFirstTakesAllItsPackets(
        string first,
        string second,
        bool refused
    ) =>
        Assert.Equal(
            refused,
            PolicyFile
                .Read($"version: 1\npolicies: [{{name: p, match: {first}}}, {{name: q, match: {second}}}]")
                .Problems.Any(problem => problem.Message.Contains("can never match"))
        );

    [Fact]
    public void Plan_CeilingForATenantsPackets_IsOneBudgetOverTheSwitchesAndNothingElse()
    {
        Plan plan = Rack.PlanOf(
            "policies: [{name: p, match: {vms: [a, b], network: {to: 10.0.0.0/8}}, max: 1 Gbps}]",
            sites: [.. Rack.Clients, Adapter, .. Switches]
        );

        (ulong queue, Budget ceiling) = Assert.Single(plan.Ceilings);
        Assert.Equal(Switches, plan.Sites.Keys.Where(site => plan.Sites[site].Queues.ContainsKey(queue)));
        Assert.Equal(Switches, ceiling.Sites);
        Assert.Equal(
            ["uid:1 10.0.0.0/8", "uid:2 10.0.0.0/8"],
            plan.Sites[Switches[0]]
                .Rules.Values.Where(rule => rule.Target == queue)
                .Select(rule => $"{rule.Vm} {rule.Connection!.To.Subnet}")
        );
    }

    [Fact]
    public void Plan_PolicyForPacketsThatNoStageSees_Warns()
    {
        Plan plan = Rack.PlanOf("policies: [{name: p, match: {vms: a, network: {}}, max: 1 Gbps}]", sites: [Adapter]);

        Assert.Contains(plan.UnmatchedSelectors(plan.Set), problem =>
            problem.Message.Contains("no switch has a network stage")
        );
    }

    [Fact]
    public void Plan_LatencyTarget_GivesItsSmbRequestsAQueueAtTheAdapterOnlyWhereTheServerIsProbed()
    {
        const string Target = "policies: [{name: p, match: {vms: a}, latency: 10 ms}]";
        Site[] sites = [Rack.Clients[0], Rack.Servers[0], Adapter];
        Plan unprobed = Rack.PlanOf(Target, sites: sites);
        Census census = new()
        {
            ProbeEndpoints = new Dictionary<string, IPEndPoint> { ["fs"] = IPEndPoint.Parse("10.0.0.9:7462") },
        };
        Plan probed = new(unprobed.Set, sites, census, Sample.Now);
        ulong lane = Plan.QueueOf(new Lane("hv1", "fs", IsRequests: true));

        ConnectionPattern packets = Assert
            .Single(probed.Sites[Adapter].Rules.Values, rule => rule.Target == lane)
            .Connection!;

        Assert.Equal(
            (IpProtocol.Tcp, "10.0.0.9/32", 445),
            (packets.Protocol, $"{packets.To.Subnet}", packets.To.Ports.First)
        );
        Assert.Empty(probed.Paths.Unprobed(probed.Set));
        Assert.DoesNotContain(lane, unprobed.Sites[Adapter].Queues.Keys);
        Assert.Contains("start it with --probes", Assert.Single(unprobed.Paths.Unprobed(unprobed.Set)).Message);
    }
}
