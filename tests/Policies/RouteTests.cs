using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Policies.Routing;

namespace IOFlow.Tests.Policies;

public sealed class RouteTests
{
    private const string Vms = "vms: {a: {uid: 1}, b: {uid: 2}}\n";
    private const string Chain = "policies: [{name: p, match: {vms: a, shares: X}, route: [one, two]}]";

    private static readonly Site Hv1 = Rack.Clients[0];
    private static readonly Site Server = Rack.Servers[0];

    [Fact]
    public void Policy_WithOnlyARoute_ClaimsNothingShadowsNothingAndAddsUpWithAncestors()
    {
        Plan plan = PlanOf(
            """
            policies:
              - {name: everyone, match: {shares: X}, route: Three, unscanned: allow}
              - {name: pool, max: 10 IOPS, route: [two, three]}
              - {name: leaf, parent: pool, match: {vms: a, shares: X, operations: create}, route: [one, two]}
            """,
            "one two three",
            "one two three"
        );

        Assert.Equal(["leaf"], plan.PoliciesByQueue.Values.Select(policy => policy.Name));
        Assert.Equal(["one None Read", "two None Read", "three None Read"], HopsAt(plan, Hv1, "uid:1"));
        Assert.Contains("three AllowsUnscanned Default", HopsAt(plan, Hv1, ""));
        Assert.Empty(HopsAt(plan, Rack.Clients[1], ""));
        Assert.Equal(
            PolicyDocument.ToYaml(plan.Set),
            PolicyDocument.ToYaml(PolicyFile.Read(PolicyDocument.ToYaml(plan.Set)).Policies!)
        );
    }

    [Fact]
    public void Routes_ThatTogetherLeadInACircle_AreRefusedAtTheOneThatClosesIt()
    {
        PolicyFile file = PolicyFile.Read(
            """
            version: 1
            policies:
              - {name: p, match: {vms: a}, route: [two, three]}
              - {name: q, match: {vms: b}, route: [one, two]}
              - {name: r, match: {vms: c}, route: [three, one]}
            """
        );

        Problem loop = Assert.Single(file.Problems);
        Assert.True(
            loop is { Position.Line: 5, IsWarning: false } && loop.Message.Contains("loop", StringComparison.Ordinal)
        );
    }

    [Theory]
    [InlineData("one two", "", "one two", "is denied there")]
    [InlineData("one", "two", "- one", "is denied there")]
    [InlineData("two", "one two", "-", "")]
    [InlineData("", "one two", "-", "")]
    [InlineData("two", "one", "- two", "must come first")]
    [InlineData("", "one", "- two", "no slave has")]
    public void Hop_IsPlacedAtTheClientIfThatKeepsTheOrderAndOtherwiseAtTheServer(
        string atClients,
        string atServer,
        string hopsAtClient,
        string problem
    )
    {
        Plan plan = PlanOf(Chain, atClients, atServer);

        string[] hops =
        [
            .. HopsAt(plan, Hv1, "uid:1")
                .Select(hop => hop.StartsWith(' ') ? "-" : hop.Split(' ')[0])
                .Order(StringComparer.Ordinal),
        ];
        Assert.Equal(hopsAtClient, string.Join(' ', hops));
        Assert.Equal(["one None Default", "two None Default"], HopsAt(plan, Server, "uid:1"));
        Assert.Contains(problem, plan.Routes.Problems().LastOrDefault()?.Message ?? "");
        Assert.Equal(problem.Length == 0, !plan.Routes.Problems().Any());
    }

    [Fact]
    public void Server_LeavesAHopToAHostOnlyOnceThatHasAcknowledgedTheseRoutes()
    {
        static string[] Left(Plan plan) =>
            [
                .. plan.Sites[Server]
                    .Rules.Values.Where(rule => rule.Route?.Terms == RouteTerms.TakenUpstream)
                    .Select(rule => $"{rule.Host} {rule.Route!.Hop}"),
            ];
        string key = PlanOf(Chain, "one", "one two").Routes.Key;

        Assert.Empty(Left(PlanOf(Chain, "one", "one two")));
        Assert.Equal(["hv1 one"], Left(PlanOf(Chain, "one", "one two", key)));
        Assert.Empty(Left(PlanOf(Chain.Replace("vms: a", "vms: [a, b]"), "one", "one two", key)));
    }

    [Fact]
    public void Site_WithARoute_AsksAboutUnknownVmsAndScansThemMeanwhile()
    {
        Plan plan = PlanOf(Chain, "", "one two");

        Assert.Equal([true, false], Rack.Servers.Select(site => plan.Sites[site].Settings.AskUnknownVms));
        Assert.Equal(["one ForRuleMisses Default", "two ForRuleMisses Default"], HopsAt(plan, Server, ""));
        Assert.Contains(plan.Sites[Server].Rules.Values, rule => rule is { Vm: "uid:2", Route: null });
    }

    private static string[] HopsAt(Plan plan, Site site, string vm) =>
        [
            .. from rule in plan.Sites[site].Rules.Values
            where rule.Vm == vm && rule.Route is not null
            orderby rule.Rank
            select $"{rule.Route!.Hop} {rule.Route.Terms} {rule.Operations}",
        ];

    private static Plan PlanOf(string policies, string atClients, string atServer, string acknowledgedByHv1 = "")
    {
        Site[] sites = [.. Rack.Clients, .. Rack.Servers];
        Scanners At(Site site) =>
            new(
                (site.Role == SiteRole.Client ? atClients : atServer).Split(' ', StringSplitOptions.RemoveEmptyEntries),
                [],
                site.Host == "hv1" ? acknowledgedByHv1 : ""
            );
        return new(
            Sample.Applied(Vms + policies),
            sites,
            new Census { Scanners = sites.ToDictionary(site => (site.Host, site.Stage), At) },
            Sample.Now
        );
    }
}
