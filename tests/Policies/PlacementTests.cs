using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class PlacementTests
{
    private const string Floor = "policies: [{name: p, match: {vms: a}, min: 10 MB/s}]";

    /// <param name="client">The window at a client stage, in default windows.</param>
    [Theory]
    [InlineData("capacity: 90 MB/s", Enforce.Server, 0, 1)]
    [InlineData("capacity: 120 MB/s", Enforce.Server, 8, 1)]
    [InlineData("capacity: 200 MB/s", Enforce.Client, 1, 8)]
    [InlineData("capacity: 200 MB/s, enforce: server", Enforce.Server, 8, 1)]
    [InlineData("capacity: 90 MB/s, enforce: client", Enforce.Client, 1, 8)]
    public void Order_IsKeptBeforeTheSlowestEdgeThatHostsShare(string share, Enforce where, int client, int server)
    {
        Plan plan = Rack.PlanOf($"shares: {{X: {{{share}}}}}\n{Floor}", Rack.Links);
        double Windows(Site site) => plan.Sites[site].Settings.Window / plan.Sites[site].Settings.Model.Window;

        Assert.Equal(
            (where, client, server),
            (plan.Placement.OrderOf(plan.Shares[0]).Where, Windows(Rack.Clients[0]), Windows(Rack.Servers[0]))
        );
    }

    [Theory]
    [InlineData("auto", true, true, false)]
    [InlineData("client", true, false, true)]
    [InlineData("server", false, true, true)]
    public void Ceilings_OfAWholePool_AreWhereItsEnforceSays(string where, bool atClient, bool atServer, bool always)
    {
        Plan plan = Rack.PlanOf(
            $"policies: [{{name: pool, max: 90 IOPS, enforce: {where}}}, {{name: p, parent: pool, match: {{vms: a}}, max: 50 IOPS}}]"
        );
        ulong queue = plan.PoliciesByQueue.Single().Key;

        Assert.All(
            plan.Sites,
            site =>
            {
                bool here = site.Key.Role == SiteRole.Client ? atClient : atServer;
                QueueService service = site.Value.Queues[queue];
                Assert.Equal(
                    (here ? 3 : 0, here ? 3 : 0, here && always),
                    (service.Buckets.Count, site.Value.Buckets.Count, service.AlwaysCharges)
                );
            }
        );
    }

    [Fact]
    public void Ceiling_AtAStageThatTheShareLacks_StaysAtTheOtherWithAWarning()
    {
        Plan plan = Rack.PlanOf(
            "policies: [{name: p, match: {shares: X}, max: 50 IOPS, enforce: server}]",
            sites: Rack.Clients
        );

        Assert.Equal(2, plan.Ceilings.Values.Single().Sites.Count);
        Assert.Contains(
            "share 'X' has no server stage",
            Assert.Single(plan.UnmetPlacements(plan.Set)).Message,
            StringComparison.Ordinal
        );
    }

    [Fact]
    public void Enforce_IsExportedAndCompared()
    {
        PolicySet set = Sample.Applied(
            "shares: {X: {enforce: Client}}\npolicies: [{name: p, match: {}, max: 5 IOPS, enforce: SERVER}]"
        );

        PolicySet read = Sample.Valid(PolicyDocument.ToYaml(set));

        Assert.Equal((Enforce.Client, Enforce.Server), (read.Shares[0].Enforce, read.Policies[0].Enforce));
        Assert.Equal(
            ["~ share X: enforce client -> none"],
            Revision.Of(set, read with { Shares = [new("X", null, default)] }, Sample.Now, Guid.NewGuid).Changes
        );
    }

    [Theory]
    [InlineData("{name: p, match: {}, max: 5 IOPS, enforce: host}", "unknown 'enforce' value")]
    [InlineData("{name: o}, {name: p, parent: o, match: {}, max: 5 IOPS, enforce: server}", "top-level policy")]
    [InlineData("{name: p, match: {}, min: 5 IOPS, enforce: server}", "does nothing")]
    public void Enforce_ThatCannotTakeEffect_IsReported(string policies, string message) =>
        Assert.Contains(
            message,
            Assert.Single(PolicyFile.Read($"version: 1\npolicies: [{policies}]").Problems).Message,
            StringComparison.Ordinal
        );
}
