using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class RevisionTests
{
    private const string Other = "{name: other, match: {vms: [z], disks: [z]}, max: 1 IOPS, route: av}";
    private const string Match =
        "vms: [a], disks: [a], files: [a], shares: [a], users: [a], hosts: [a], operations: [read]";
    private const string Before = $"{{name: p, match: {{{Match}}}, max: 5 IOPS, route: av}}";

    private static readonly PolicySet Running = Revise(PolicySet.Empty, $"policies: [{Before}, {Other}]").Policies;

    [Theory]
    [InlineData("vms: [a]", "vms: [b]")]
    [InlineData("disks: [a]", "disks: [a, b]")]
    [InlineData("files: [a]", "files: [b]")]
    [InlineData("shares: [a]", "shares: [b]")]
    [InlineData("users: [a]", "users: [b]")]
    [InlineData("hosts: [a]", "hosts: [b]")]
    [InlineData("read", "write")]
    [InlineData($"{{{Match}}}", $"[{{{Match}}}, {{vms: [c]}}]")]
    [InlineData("5 IOPS", "6 IOPS")]
    [InlineData("route: av", "route: dlp")]
    public void Of_OnePartOfOnePolicyChanged_HasThatPolicyAloneAsChangeAndNews(string part, string changed)
    {
        Revision next = Revise(Running, $"\npolicies: [{Before.Replace(part, changed)}, {Other}]");

        Assert.StartsWith("~ policy p:", Assert.Single(next.Changes));
        Assert.Equal("p", Assert.Single(next.News.Policies).Name);
    }

    [Fact]
    public void Of_TemporaryCapKept_HasAllAsNews()
    {
        string policies = $"policies: [{Before}, {Other}]";
        Revision capped = Revise(
            Running,
            $"{policies}\ncaps: [{{match: {{}}, max: 1 IOPS, expires: 2999-01-01T00:00:00Z}}]"
        );

        Assert.Empty(capped.News.Policies);
        Assert.Equal(2, Revise(capped.Policies, policies).News.Policies.Count);
    }

    private static Revision Revise(PolicySet running, string lines) =>
        Revision.Of(running, Sample.Valid($"version: 1\n{lines}"), Sample.Now, Guid.NewGuid);
}
