using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

/// <summary>Users, hosts and UNC shares, from the file to each site's rules.</summary>
public sealed class SelectorTests
{
    private const string Backup = "S-1-5-21-9-500";
    private static readonly Site Client = new(
        "HV1",
        "client",
        1,
        SiteRole.Client,
        @"\\FS1.contoso.com\vms",
        @"\\FS1.contoso.com\vms"
    );
    private static readonly Site Server = new("FS1", "server", 1, SiteRole.Server, @"\\fs1\vms", @"\\fs1\vms");
    private static readonly Site Nas = new("HV2", "client", 2, SiteRole.Client, @"\\fs2\vms", @"\\fs2\vms");
    private static readonly Site Guest = new("WEB1", "guest", 1, SiteRole.Guest, "WEB1 C:", "WEB1 C:");

    private static readonly Census Found = new()
    {
        AccountNames = new Dictionary<string, string>
        {
            [Backup] = @"CONTOSO\Backup",
            ["S-1-5-18"] = "S-1-5-18",
            ["uid:7"] = "backup",
            [Identity.OfVm(Sample.VmId(2))] = Identity.OfVm(Sample.VmId(2)),
        },
        Vms = new Dictionary<Guid, string> { [Sample.VmId(1)] = "backup" },
        Hosts = new Dictionary<string, string[]>
        {
            ["HV1"] = ["10.0.0.1", "fd00::1"],
            ["HV2"] = [],
            ["FS1"] = [],
            ["WEB1"] = [],
        },
    };

    [Theory]
    [InlineData("users: BACKUP", $"{Backup} uid:7")]
    [InlineData(@"users: 'contoso\backup'", Backup)]
    [InlineData("users: 'contoso/*'", Backup)]
    [InlineData("users: ['cont*', 's*', 'other/backup']", "")]
    [InlineData("users: '*'", $"S-1-5-18 {Backup} uid:7")]
    [InlineData("users: ['s-1-5-21-*', s-1-5-19]", $"S-1-5-19 {Backup}")]
    [InlineData("vms: backup", "S-1-5-83-1-1-0-0-0 uid:7")]
    [InlineData("vms: '*'", "S-1-5-83-1-1-0-0-0 S-1-5-83-1-2-0-0-0 uid:7")]
    [InlineData("vms: 's*'", "")]
    [InlineData("vms: '*', users: '*'", "uid:7")]
    public void Plan_VmsAndUsers_MatchOnlyTheirOwnKindOfIdentity(string match, string identities) =>
        Assert.Equal(
            identities,
            string.Join(' ', Rules(PlanOf(match), Client).Select(rule => rule.Vm).Order(StringComparer.Ordinal))
        );

    [Theory]
    [InlineData("hv1", true, "hv1")]
    [InlineData("hv1.contoso.com", true, "hv1.contoso.com HV1")]
    [InlineData("10.0.0.1..2", true, "10.0.0.1 HV1 10.0.0.2")]
    [InlineData("'FD00:0::1'", true, "fd00::1 HV1")]
    [InlineData("hv2..3", false, "hv2 hv3")]
    [InlineData("'f*'", false, "f* .")]
    public void Plan_Hosts_AreDecidedAtAClientAndSentToAServer(string hosts, bool atClient, string atServer)
    {
        Plan plan = PlanOf($"hosts: {hosts}");

        Assert.Equal(atClient ? [""] : [], Rules(plan, Client).Select(rule => rule.Host));
        Assert.Equal(atServer, string.Join(' ', Rules(plan, Server).Select(rule => rule.Host)));
    }

    [Theory]
    [InlineData("", 0)]
    [InlineData("vms: '*'", 0)]
    [InlineData("hosts: 'web*'", 1)]
    [InlineData("users: S-1-5-18", 1)]
    [InlineData("users: 'contoso/backup'", 1)]
    public void Plan_Guest_IsGovernedOnlyByUsersAndHosts(string match, int rules)
    {
        Plan plan = PlanOf(match);

        DeviceSettings settings = plan.Sites[Guest].Settings;
        Assert.Equal(
            (rules, rules > 0, false),
            (Rules(plan, Guest).Count(), settings.Window > TimeSpan.Zero, settings.AskUnknownVms)
        );
    }

    [Theory]
    [InlineData("", "vms", @"\\FS1\vms \\fs1\vms \\fs2\vms")]
    [InlineData("", @"'\\fs1.other.net\VMS'", @"\\FS1\vms \\fs1\vms")]
    [InlineData("X: {path: //fs1.contoso.com/vms}", "X", "X X")]
    [InlineData("X: {path: //fs1/vms}", "vms", @"X X \\fs2\vms")]
    [InlineData("X: {path: //fs1/vms}, VMS: {}", "vms", "X X VMS")]
    [InlineData("vms: {path: /srv/vms}", "//fs2/vms", @"\\fs2\vms")]
    public void Plan_UncShare_IsOneUnderEachSpellingOfItsServer(string declared, string selector, string matched)
    {
        Plan plan = PlanOf($"shares: {selector}", $"shares: {{{declared}}}\n");

        Assert.Equal(
            matched,
            string.Join(
                ' ',
                plan.Sites.Where(site => Rules(plan, site.Key).Any()).Select(site => site.Value.Share.Name)
            )
        );
    }

    [Fact]
    public void Plan_UndeclaredShares_AreOrderedAtTheirOwnLastStage() =>
        Assert.Equal(
            [Server, Nas],
            PlanOf("").Sites.Where(site => site.Value.Settings.Window > TimeSpan.Zero).Select(site => site.Key)
        );

    [Fact]
    public void NormalizePath_ServerByAddress_KeepsItWhole() =>
        Assert.Equal("//10.0.0.1/vms/a", NamePattern.NormalizePath(@"\\?\UNC\10.0.0.1\vms\a\"));

    [Fact]
    public void UnmatchedSelectors_UnknownUserAndHost_AreNamed()
    {
        const string Match = "users: [backup, nobody], hosts: [hv1.contoso.com, hv7..9, 10.9.9.9]";

        Assert.Equal(
            ["'nobody' matches no user now", "'hv7..9' matches no host now"],
            PlanOf(Match)
                .UnmatchedSelectors(Sample.Applied($"policies: [{{name: a, match: {{{Match}}}}}]"))
                .Select(problem => problem.Message)
        );
    }

    [Theory]
    [InlineData("users: backup", "users: 'contoso/backup'", "can never match")]
    [InlineData("users: 'contoso/backup'", "users: backup", null)]
    [InlineData("users: 'c*'", "users: 'contoso/backup'", null)]
    [InlineData("users: 's*'", "users: S-1-5-18", null)]
    [InlineData("users: '*'", "vms: a", null)]
    [InlineData("vms: '*'", "users: a", null)]
    [InlineData("hosts: hv1..3", "hosts: hv2.contoso.com, users: a", "can never match")]
    [InlineData("hosts: '*5'", "hosts: 10.0.0.5", null)]
    [InlineData("hosts: hv1", "", null)]
    [InlineData("", "users: a", "only inside guests")]
    [InlineData("", "vms: a, hosts: b", "can never match")]
    [InlineData("shares: vms", "shares: //fs1/vms", "can never match")]
    [InlineData("shares: //fs1/vms", "shares: vms", null)]
    public void Read_OneMatchAfterAnother_IsShadowedOnlyIfCovered(string first, string second, string? problem)
    {
        PolicyFile file = PolicyFile.Read(
            $"version: 1\npolicies: [{{name: a, match: {{{first}}}}}, {{name: b, match: {{{second}}}}}]"
        );

        Assert.Equal(
            problem is null ? [] : [true],
            file.Problems.Select(found => found.Message.Contains(problem ?? ""))
        );
        Assert.Equal(problem == "can never match", file.Policies is null);
    }

    [Theory]
    [InlineData("vms")]
    [InlineData("//fs1.contoso.com/vms")]
    public void Read_FloorOnAnotherNameOfAShare_CountsInItsAdmission(string share) =>
        Assert.Contains(
            "not admitted",
            Assert
                .Single(
                    PolicyFile
                        .Read(
                            $"version: 1\nshares: {{X: {{path: //fs1/vms, capacity: 9 IOPS}}}}\npolicies: [{{name: a, match: {{shares: {share}}}, min: 10 IOPS}}]"
                        )
                        .Problems
                )
                .Message
        );

    [Fact]
    public void Read_TwoSpellingsOfOnePath_AreRefusedUnlessAlreadyStored()
    {
        const string File =
            """{"version":1,"shares":{"a":{"path":"//fs1/vms"},"b":{"path":"//fs1.contoso.com/vms"}}}""";

        Assert.Null(PolicyFile.Read(File).Policies);
        Assert.NotNull(PolicyFile.ReadStored(File).Policies);
    }

    [Fact]
    public void Document_UsersAndHosts_SurviveExportAndHaveOneCanonicalForm()
    {
        static PolicySet With(string match) => Sample.Valid($"version: 1\npolicies: [{{name: a, match: {{{match}}}}}]");
        static string Canonical(PolicySet set) => PolicyDocument.ToCanonicalJson(set);
        PolicySet set = With(@"users: ['CONTOSO\b', a], hosts: [HV1..2, 'fd00::1']");

        Assert.Equal(
            Canonical(With("users: [A, contoso/b], hosts: ['FD00:0::1', hv2, hv1]")),
            Canonical(Sample.Valid(PolicyDocument.ToYaml(set)))
        );
        Assert.NotEqual(Canonical(With(@"users: ['CONTOSO\b', a]")), Canonical(set));
        Assert.NotEqual(Canonical(With("hosts: [HV1..2, 'fd00::1']")), Canonical(set));
    }

    private static Plan PlanOf(string match, string before = "") =>
        new(
            Sample.Applied($"{before}policies: [{{name: a, match: {{{match}}}, weight: 5}}]"),
            [Client, Server, Nas, Guest],
            Found,
            Sample.Now
        );

    private static IEnumerable<Rule> Rules(Plan plan, Site site) =>
        plan.Sites[site].Rules.Values.Where(rule => rule.Target != SitePlan.DefaultQueue);
}
