using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;
using Microsoft.EntityFrameworkCore.Infrastructure;
using Microsoft.EntityFrameworkCore.Migrations;

namespace IOFlow.Tests.Controller;

public sealed class ControllerStoreTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow;'");

    [Fact]
    public void Open_AfterASave_HasThePoliciesAndAHigherEpochEvenIfTheClockWentBack()
    {
        ControllerStore store = Sample.StoreIn(_folder);
        ulong first = store.Open(Sample.Now).Epoch;
        store.SavePolicies(Sample.Valid(Sample.EveryKey), VmBindings.None, "", new() { Generation = 7 });

        (ulong epoch, uint generation, PolicySet policies, _, _) = Sample.StoreIn(_folder).Open(Sample.Now.AddDays(-1));

        Assert.Equal((first + 1, 7u), (epoch, generation));
        Assert.Equal(PolicyDocument.ToJson(Sample.Valid(Sample.EveryKey)), PolicyDocument.ToJson(policies));
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void SavePolicies_NewPolicyThatWouldNotReadBack_StoresNothing(bool othersAreKnown)
    {
        ControllerStore store = Sample.StoreIn(_folder);
        store.Open(Sample.Now);
        PolicySet known = Sample.Valid(Sample.EveryKey);
        Policy bad = known.Policies[0] with { Name = "bell\a", Id = null };

        IOFlowException refusal = Assert.Throws<IOFlowException>(() =>
            store.SavePolicies(
                known with
                {
                    Policies = [.. known.Policies, bad],
                },
                VmBindings.None,
                "",
                new() { Generation = 1 },
                othersAreKnown ? known with { Policies = [bad] } : null
            )
        );

        Assert.Contains("U+0007", refusal.Message);
        Assert.Equal(0u, store.Load().Generation);
    }

    [Fact]
    public void Open_DatabaseOfTheFirstSchema_KeepsItsPoliciesAndTakesBindings()
    {
        SqliteConnectionStringBuilder connection = new() { DataSource = Path.Combine(_folder.FullName, "ioflow.db") };
        using (
            ControllerDatabase old = new(
                new DbContextOptionsBuilder<ControllerDatabase>().UseSqlite($"{connection}").Options
            )
        )
        {
            old.GetService<IMigrator>().Migrate("Initial");
            old.Database.ExecuteSql(
                $"INSERT INTO PolicySets VALUES (4, {PolicyDocument.ToCompactJson(Sample.Valid(Sample.EveryKey))})"
            );
        }

        ControllerStore store = Sample.StoreIn(_folder);
        Assert.Empty(store.Open(Sample.Now).Bindings.Ids);
        store.SaveStages(() => ([], new VmBindings([("web-7", Sample.VmId(7))])));

        (_, uint generation, PolicySet policies, _, VmBindings bindings) = Sample.StoreIn(_folder).Open(Sample.Now);
        Assert.Equal((4u, 2, Sample.VmId(7)), (generation, policies.Policies.Count, bindings.Ids["WEB-7"]));
    }

    [Fact]
    public void Open_DamagedDatabase_NamesItAndLeavesItAlone()
    {
        string path = Path.Combine(_folder.FullName, "ioflow.db");
        File.WriteAllText(path, new string('x', 4096));

        Assert.Contains(path, Assert.Throws<IOFlowException>(() => Sample.StoreIn(_folder).Open(Sample.Now)).Message);
        SqliteConnection.ClearAllPools();
        Assert.Equal(new string('x', 4096), File.ReadAllText(path));
    }

    [Fact]
    public void Write_AfterAnotherControllerHasOpenedTheDatabase_IsRefused()
    {
        ControllerStore deposed = Sample.StoreIn(_folder);
        deposed.Open(Sample.Now);
        ControllerStore active = Sample.StoreIn(_folder);
        active.Open(Sample.Now);

        Assert.Throws<IOFlowException>(() =>
            deposed.SavePolicies(PolicySet.Empty, VmBindings.None, "", new() { Generation = 1 })
        );
        Assert.Throws<IOFlowException>(deposed.CheckLead);

        active.CheckLead();
        Assert.Equal((0u, 0), (active.Load().Generation, active.History(long.MaxValue, 9).Count));
    }

    public void Dispose()
    {
        SqliteConnection.ClearAllPools();
        _folder.Delete(recursive: true);
    }
}
