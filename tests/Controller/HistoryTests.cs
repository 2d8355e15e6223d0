using Grpc.Core;
using IOFlow.Controller;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

public sealed class HistoryTests : ServedTest
{
    private static string Ceiling(int iops) => $"policies: [{{name: p, match: {{}}, max: {iops} IOPS}}]";

    [Fact]
    public async Task History_OfEachKindOfChange_SaysWhoAndWhatDiffered()
    {
        string ann = TokenOf("administrator", "ann");
        Apply(Ceiling(100), ann);
        Apply(Ceiling(200), ann);
        Apply(Ceiling(200), ann);
        Admin.Rollback(new());
        Admin.SetTopology(new() { Document = "version: 1\nlinks: []" });
        using (await AttachAsync(new Registration(Client("hv1")) { Bypassed = true }))
        {
            await UntilAsync(() => Admin.ListHistory(new()).Entries[0].Action == "bypass");
        }

        await UntilAsync(() => Record.Exception(() => Admin.ForgetHost(new() { Host = "hv1" })) is null);
        Admin.RevokeToken(new() { Name = "ann" });

        Assert.Equal(
            [
                "local token 0: + token ann: administrator",
                "ann apply 1: + policy p {match: {}, max: 100 IOPS}",
                "ann apply 2: ~ policy p: max 100 IOPS -> 200 IOPS",
                "local rollback 3: ~ policy p: max 200 IOPS -> 100 IOPS",
                "local topology 0: + links: []",
                "local join 0: + token host/hv1",
                "host/hv1 bypass 0: ~ hv1:client: bypass on",
                "local forget 0: - host hv1",
                "local revoke 0: - token ann",
            ],
            Admin
                .ListHistory(new())
                .Entries.Reverse()
                .Select(entry => $"{entry.Who} {entry.Action} {entry.Generation}: {string.Join('|', entry.Changes)}")
        );
        Assert.Equal([4u, 3u], Admin.ListHistory(new() { Before = 5, Limit = 2 }).Entries.Select(entry => entry.Id));
        Assert.Contains("200 IOPS", Admin.Export(new() { Generation = 2 }).Document);
        Refusal(StatusCode.NotFound, () => Admin.Rollback(new() { Generation = 9 }));
    }

    [Fact]
    public async Task Apply_OverAnEditThatItsSenderHasNotSeen_IsRefusedAlsoAfterARestart()
    {
        (string ann, string bob) = (TokenOf("administrator", "ann"), TokenOf("administrator", "bob"));
        Apply(Ceiling(100), ann);
        await StartAsync();
        Administration.AdministrationClient asBob = new(Connect(bob));

        Assert.Contains(
            "last changed by ann",
            Refusal(StatusCode.Aborted, () => Apply(Ceiling(200), bob)).Status.Detail
        );
        asBob.Export(new());
        Apply(Ceiling(150), ann);
        Refusal(StatusCode.Aborted, () => Apply(Ceiling(200), bob));
        asBob.Export(new());
        Assert.Equal(3u, Apply(Ceiling(200), bob).Generation);

        Refusal(StatusCode.Aborted, () => Admin.Apply(
                new()
                {
                    Document = "version: 1",
                    IfGeneration = 2,
                    Force = true,
                }
            ));
        asBob.Apply(
            new()
            {
                Document = "version: 1",
                IfGeneration = 3,
                IsEdit = true,
            }
        );
        Refusal(StatusCode.Aborted, () => Apply(Ceiling(300), bob));
        Assert.Equal(5u, Admin.Apply(new() { Document = $"version: 1\n{Ceiling(9)}", Force = true }).Generation);

        asBob.SetTopology(new() { Document = "version: 1\nlinks: []" });
        Refusal(StatusCode.Aborted, () => Admin.SetTopology(new() { Document = "version: 1" }));
    }

    [Fact]
    public async Task Apply_ManyAtOnceOnOneGeneration_StoresExactlyOne()
    {
        Task<ApplyReply>[] racing =
        [
            .. Enumerable
                .Range(1, 8)
                .Select(iops =>
                    Admin
                        .ApplyAsync(new() { Document = $"version: 1\n{Ceiling(iops)}", IfGeneration = 0 })
                        .ResponseAsync
                ),
        ];
        await Record.ExceptionAsync(() => Task.WhenAll(racing));

        Task<ApplyReply> winner = Assert.Single(racing, call => call.IsCompletedSuccessfully);
        Assert.Contains($"max: {Array.IndexOf(racing, winner) + 1} IOPS", Admin.Export(new()).Document);
    }

    [Fact]
    public async Task Restore_IntoAnEmptyFolder_HasThePoliciesTokensAndCertificateAndGoesAboveAStagesEpoch()
    {
        Apply(Ceiling(100));
        (string host, string fingerprint, string exported) = (
            Join("hv1"),
            Service.Access!.Fingerprints[0],
            Admin.Export(new()).Document
        );
        Assert.Equal(1u, Backup.Take(State, null, PathOf("backup")));
        Assert.Contains(
            "another controller",
            Assert.Throws<IOFlowException>(() => Backup.Restore(State, null, PathOf("backup"), force: true)).Message
        );
        await StopAsync();
        Assert.Contains(
            "--force",
            Assert.Throws<IOFlowException>(() => Backup.Restore(State, null, PathOf("backup"), force: false)).Message
        );
        await StopAsync();
        Directory.Delete(State, recursive: true);

        Backup.Restore(State, null, PathOf("backup"), force: false);
        await StartAsync();

        Assert.Equal((fingerprint, exported), (Service.Access!.Fingerprints[0], Admin.Export(new()).Document));
        Assert.Equal("restore", Admin.ListHistory(new()).Entries[0].Action);
        using var call = await AttachAsync(new Registration(Client("hv1")) { Epoch = 1UL << 60, Generation = 7 }, host);
        Assert.True(await NextBatchAsync(call) is { Epoch: (1UL << 60) + 1, Generation: 1, Replace: true });
    }

    [Theory]
    [InlineData(0)]
    [InlineData(5000)]
    public async Task Restore_FromAFileThatIsCutShort_ChangesNothing(int bytes)
    {
        Apply(Ceiling(100));
        Backup.Take(State, null, PathOf("backup"));
        File.WriteAllBytes(PathOf("backup"), File.ReadAllBytes(PathOf("backup"))[..bytes]);
        await StopAsync();

        Assert.Contains(
            "is not a backup",
            Assert.Throws<IOFlowException>(() => Backup.Restore(State, null, PathOf("backup"), force: true)).Message
        );

        await StartAsync();
        Assert.Equal(1u, Admin.GetStatus(new()).Generation);
    }

    [Fact]
    public async Task Controller_RebuiltWithNoBackup_LeavesAStagesRulesUntilItHasItsOwn()
    {
        using var call = await AttachAsync(new Registration(Client("hv1")) { Generation = 7 });
        await UntilAsync(() => Admin.GetStatus(new()).Stages is [{ Status: "OwnRules" }]);

        Apply("");

        Assert.Equal(1u, (await NextBatchAsync(call)).Generation);
    }
}
