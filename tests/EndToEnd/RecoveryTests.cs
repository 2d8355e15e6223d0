using IOFlow.Controller;
using IOFlow.Controller.Store;
using IOFlow.Lab;
using IOFlow.Lab.Faults;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Tests.Compatibility;
using Microsoft.EntityFrameworkCore;

namespace IOFlow.Tests.EndToEnd;

/// <summary>With a PostgreSQL server of their own.</summary>
[Trait("Lane", "2")]
public sealed class RecoveryTests : LabTest
{
    // How long things take is the benchmark's to judge. Whatever the machine's load, a ceiling is neither passed nor halved.
    [Fact]
    public async Task Soak_OfOneFaultOfEachKind_LosesNoBlockNoChangeAndNoCeiling()
    {
        Need($"{Postgres.Programs}/postgres");

        Soak soak = await Soak.RunAsync(Lab, Fault.Kinds, seed: 1, episode =>
            TestContext.Current.TestOutputHelper?.WriteLine($"{episode}")
        );

        Assert.Equal((0, 0), (soak.Lost, soak.ForcedReleases));
        Assert.InRange(soak.Load.VerifiedBlocks, 1000, double.MaxValue);
        Assert.InRange(soak.Load.LongestMs, 0, 10_000);
        Assert.Contains(soak.Episodes, episode => episode.Failover is not null);
        Assert.All(soak.Load.Rates([1, 2], soak.Episodes[0].Began, soak.Ended, 5), rate =>
            Assert.InRange(rate.Iops / Soak.SharedCeiling, 0.5, 1.15)
        );
        Assert.All(soak.Load.Rates([3], soak.Episodes[0].Began, soak.Ended, 5), rate =>
            Assert.InRange(rate.Iops / Soak.LoneCeiling, 0.5, 1.15)
        );
    }

    [Fact]
    public async Task Postgres_FilledFromAnOldSqliteDatabase_HasItAllAndFencesALeaderPausedInATransaction()
    {
        Need($"{Postgres.Programs}/postgres");
        string server = (await new Postgres(Lab).StartAsync()).ConnectionString;
        await Lab.IOFlow("restore", Frozen.Database("database-1.sql", Lab.Root), "--database", server).SucceedAsync();
        DatabaseLocation database = DatabaseLocation.Of("", server);
        ControllerStore paused = new(database);
        Assert.Equal("database", paused.Open(Sample.Now).Policies.Policies[0].Name);

        database.Use(session =>
        {
            using var transaction = session.Database.BeginTransaction();
            session.Epochs.ExecuteDelete();
            using Leadership next = Leadership.TakeNow(server);
            Assert.Contains(
                "stop the controllers",
                Assert.Throws<IOFlowException>(() => Leadership.TakeNow(server)).Message
            );
            return new ControllerStore(database).Open(Sample.Now);
        });

        Assert.Throws<IOFlowException>(() =>
            paused.SavePolicies(PolicySet.Empty, VmBindings.None, "", new() { Generation = 2 })
        );
        Assert.Equal(1u, Backup.Take("", server, Lab.PathOf("backup")));
        Assert.Equal(
            1UL << 20,
            new ControllerStore(DatabaseLocation.OfFile(Lab.PathOf("backup")))
                .Usage(0, long.MaxValue)
                .SelectMany(hour => hour.Usage)
                .Max(usage => usage.Bytes)
        );
    }

    [Fact]
    public async Task Leader_FencedByOneThatHadLostTheLock_TakesOverAgain()
    {
        Need($"{Postgres.Programs}/postgres");
        string server = (await new Postgres(Lab).StartAsync()).ConnectionString;
        await Lab.ReadyAsync(Lab.IOFlow("controller", "--state", Lab.State, "--port", "0", "--database", server));
        string policy = Lab.Write("policy.yaml", Ceiling("300 IOPS"));

        new ControllerStore(DatabaseLocation.Of("", server)).Open(Sample.Now);

        await Lab.UntilAsync(async () => await Lab.IOFlow("apply", policy, "--state", Lab.State).Exited == 0);

        // The leader has ended this process's connection too.
        Npgsql.NpgsqlConnection.ClearAllPools();
        Assert.Equal(1u, new ControllerStore(DatabaseLocation.Of("", server)).Load().Generation);
    }

    [Fact]
    public async Task Controller_RebuiltFromNothing_TakesItsStageBackOnceTheSlaveHasJoinedAgain()
    {
        Child controller = await Lab.ControllerAsync();
        Child slave = await Lab.SlaveAsync("server", "server", await SteadyDiskAsync());
        await Lab.StagesAsync(1);
        await Lab.ApplyAsync(Ceiling("300 IOPS"));
        await controller.StopAsync(Signal.Kill);
        Directory.Delete(Lab.State, recursive: true);

        await Lab.ControllerAsync();
        await Lab.UntilAsync(() => Task.FromResult(slave.Errors.Contains("does not know this token")));
        await slave.StopAsync(Signal.Kill);
        await Lab.SlaveAsync("server", "server", Lab.PathOf("disk"));
        await Lab.UntilAsync(async () => (await Lab.Admin.GetStatusAsync(new())).Stages is [{ Status: "OwnRules" }]);
        AssertNear(300, await IopsAsync(Lab.PathOf("server")));

        await Lab.ApplyAsync(Ceiling("600 IOPS"));
        AssertNear(600, await IopsAsync(Lab.PathOf("server")));
    }
}
