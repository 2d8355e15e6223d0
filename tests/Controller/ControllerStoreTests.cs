using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using Microsoft.Data.Sqlite;

namespace IOFlow.Tests.Controller;

public sealed class ControllerStoreTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow;'");

    [Fact]
    public void Open_AfterASave_HasThePoliciesAndAHigherEpochEvenIfTheClockWentBack()
    {
        ControllerStore store = new(_folder.FullName);
        ulong first = store.Open(Sample.Now).Epoch;
        store.SavePolicies(7, Sample.Valid(Sample.EveryKey), VmBindings.None);

        (ulong epoch, uint generation, PolicySet policies, _, _) = new ControllerStore(_folder.FullName).Open(
            Sample.Now.AddDays(-1)
        );

        Assert.Equal((first + 1, 7u), (epoch, generation));
        Assert.Equal(PolicyDocument.ToJson(Sample.Valid(Sample.EveryKey)), PolicyDocument.ToJson(policies));
    }

    [Fact]
    public void Open_DamagedDatabase_NamesItAndLeavesItAlone()
    {
        string path = Path.Combine(_folder.FullName, "ioflow.db");
        File.WriteAllText(path, new string('x', 4096));

        Assert.Contains(
            path,
            Assert.Throws<IOFlowException>(() => new ControllerStore(_folder.FullName).Open(Sample.Now)).Message
        );
        SqliteConnection.ClearAllPools();
        Assert.Equal(new string('x', 4096), File.ReadAllText(path));
    }

    public void Dispose()
    {
        SqliteConnection.ClearAllPools();
        _folder.Delete(recursive: true);
    }
}
