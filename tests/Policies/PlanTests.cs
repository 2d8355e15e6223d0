using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class PlanTests
{
    private static readonly Site Client = new("host", "s", 0, SiteRole.Client, "vms", @"\\FS1\vms");
    private static readonly Site Server = new("fs1", "s", 0, SiteRole.Server, "X", "/srv/vms");
    private static readonly Site Nas = new("host", "s", 1, SiteRole.Client, "Y", "/mnt/nas");

    [Fact]
    public void Plan_Names_ResolveToEachStagesRules()
    {
        Plan plan = new(
            Applied(Sample.EveryKey),
            [Client, Server, Nas],
            new Census
            {
                AccountNames = new Dictionary<string, string> { ["uid:7"] = "Test-a", ["uid:8"] = "sql1" },
            },
            Sample.Now
        );

        IEnumerable<(ulong, string, string, string)> Rules(Site site) =>
            plan.Sites[site]
                .Rules.Values.Where(rule => rule.Target != SitePlan.DefaultQueue)
                .Select(rule => (rule.Rank / 3, rule.Vm, rule.Disk, rule.File));
        (ulong, string, string, string)[] everywhere = [(1, "uid:7", "", ""), (1, "", "", "backup/**/*.bak")];
        Assert.Equal(
            [
                (0, "uid:2001", "log.vhdx", ""),
                (0, "S-1-5-83-1-1570674725-1260853619-2008740250-1715473044", "log.vhdx", ""),
                .. everywhere,
            ],
            Rules(Client)
        );
        Assert.Equal(Rules(Client), Rules(Server));
        Assert.Equal(everywhere, Rules(Nas));
        Assert.Contains(plan.Sites[Nas].Rules.Values, rule => rule is { Vm: "uid:8", Target: SitePlan.DefaultQueue });
        Assert.True(plan.Sites[Nas].Settings.AskUnknownVms);
        Assert.Equal(
            ["'VM1..3' matches no VM now", "'web-7' matches no VM now"],
            plan.UnmatchedSelectors(Sample.Valid(Sample.EveryKey)).Select(warning => warning.Message)
        );
    }

    [Theory]
    [InlineData("max: 5 IOPS", false)]
    [InlineData("min: 5 IOPS", true)]
    [InlineData("priority: low", true, 16_000)]
    [InlineData("weight: 5", true)]
    public void Plan_Window_IsOnlyForAnOrderAndAheadOfAServerOnlyForAPriority(string keys, bool ordered, int ahead = 0)
    {
        PolicySet set = Sample.Applied(
            $"shares: {{X: {{path: //fs1/vms, capacity: 4000 IOPS}}}}\npolicies: [{{name: a, match: {{}}, {keys}}}]"
        );

        Plan plan = new(set, [Client, Server, Nas], new Census(), Sample.Now);

        Assert.Equal(
            ordered ? [ahead, 2000, 525] : [0, 0, 0],
            plan.Sites.Values.Select(site => (int)site.Settings.Window.TotalMicroseconds)
        );
    }

    [Fact]
    public void Plan_DeclaredShareUnderTheSlavesOwnName_DoesNotEscapeAdmission()
    {
        PolicySet set = Sample.Applied(
            "shares: {Z: {path: /srv/vms, capacity: 10 IOPS}}\npolicies: [{name: a, match: {shares: X}, min: 50 IOPS}]"
        );

        Plan plan = new(set, [Server], new Census(), Sample.Now);

        Assert.Equal([SitePlan.DefaultQueue], plan.Sites[Server].Queues.Keys);
        Assert.Equal("'X' matches no share now", Assert.Single(plan.UnmatchedSelectors(set)).Message);
    }

    [Fact]
    public void Plan_Cap_EndsAtItsExpiry()
    {
        PolicySet set = Sample.Applied("caps: [{match: {}, max: 5 IOPS, expires: 2027-02-01T00:00Z}]");

        Plan before = new(set, [Server], new Census(), Sample.Now);
        Plan after = new(set, [Server], new Census(), before.ValidUntil);

        Assert.Equal(set.Caps[0].Expires, Assert.Single(before.Sites[Server].Rules.Values, rule => rule.IsCap).Expires);
        Assert.Empty(after.Sites[Server].Buckets);
    }

    private static PolicySet Applied(string text) =>
        Revision.Of(PolicySet.Empty, Sample.Valid(text), Sample.Now, Guid.NewGuid).Policies;
}
