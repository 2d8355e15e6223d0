using Grpc.Core;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.Controller;

public sealed class CeilingTests : ServedTest
{
    private const string Policies = """
        policies:
          - {name: plain, match: {users: a}, min: 50 IOPS, max: 100 IOPS}
          - {name: pool, max: 500 IOPS}
          - {name: leaf, parent: pool, match: {users: b}}
        """;

    [Fact]
    public async Task SetCeiling_ManyTimes_ReachesTheStageSurvivesARestartAndKeepsTheLast100()
    {
        Apply(Policies);
        _ = ObeyAsync(await AttachAsync(Client("hv1")));
        await UntilAsync(() => Admin.GetStatus(new()).Stages.Count == 1);

        ApplyReply first = Set("PLAIN", "102 IOPS");
        Assert.Equal(
            (2u, 1u, "~ policy plain: max 100 IOPS -> 102 IOPS"),
            (first.Generation, first.StagesInForce, first.Changes.Single())
        );
        Assert.All(Enumerable.Range(3, 208), generation =>
            Assert.Equal(1u, Set("plain", $"{100 + generation} IOPS").StagesInForce)
        );
        string running = Admin.Export(new()).Document;
        await StartAsync();

        Assert.Equal(running, Admin.Export(new()).Document);
        Assert.Contains("max: 310 IOPS", running);
        Assert.Contains("max: 211 IOPS", Admin.Export(new() { Generation = 111 }).Document);
        Refusal(StatusCode.NotFound, () => Admin.Export(new() { Generation = 99 }));
        Assert.Equal("~ policy plain: max 310 IOPS -> 309 IOPS", Admin.Rollback(new()).Changes.Single());
    }

    [Theory]
    [InlineData("pool", "~ policy pool: max 500 IOPS -> 600 IOPS", "600 IOPS")]
    [InlineData("leaf", "~ policy leaf: max none -> 600 IOPS", "600 IOPS")]
    [InlineData("plain", "~ policy plain: max 100 IOPS -> none", "0")]
    [InlineData("plain", "~ policy plain: max 100 IOPS -> [100 IOPS, 5 MB/s]", "100 IOPS", "5 MB/s")]
    public void SetCeiling_OfAnyKind_IsAnEditThatNoFileOverwritesUnseen(
        string policy,
        string change,
        params string[] max
    )
    {
        Apply(Policies);

        Assert.Equal(change, Set(policy, max).Changes.Single());

        Assert.Equal(change, Admin.ListHistory(new()).Entries[0].Changes.Single());
        Refusal(StatusCode.Aborted, () => Apply(Policies));
    }

    [Fact]
    public async Task SetCeiling_OfAPoolFromManyCallersAtOnce_IsAcceptedFromEach()
    {
        Apply(Policies);

        ApplyReply[] replies = await Task.WhenAll(
            Enumerable.Range(1, 16).Select(caller => Task.Run(() => Set("pool", $"{500 + caller} IOPS")))
        );

        Assert.Equal(Enumerable.Range(2, 16), replies.Select(reply => (int)reply.Generation).Order());
    }

    [Theory]
    [InlineData("needs a unit", "500")]
    [InlineData("50 IOPS", "10 IOPS")]
    [InlineData("no rate")]
    public void SetCeiling_ThatNoFileCouldSay_NamesTheCauseAndChangesNothing(string cause, params string[] max)
    {
        Apply(Policies);

        ApplyReply reply = Set("plain", max);

        Assert.False(reply.Accepted);
        Assert.Contains(cause, reply.Problems.Single().Message);
        Refusal(StatusCode.NotFound, () => Set("none", "5 IOPS"));
        Assert.Single(
            Admin
                .SetCeiling(
                    new()
                    {
                        Policy = "plain",
                        Max = { "70 IOPS" },
                        DryRun = true,
                    }
                )
                .Changes
        );
        Assert.Equal(1u, Admin.Export(new()).Generation);
    }

    private ApplyReply Set(string policy, params string[] max) =>
        Admin.SetCeiling(
            new()
            {
                Policy = policy,
                Max = { max },
                TimeoutMs = 20_000,
            }
        );
}
