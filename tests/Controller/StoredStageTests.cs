using IOFlow.Controller.Store;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

public sealed class StoredStageTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-");

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void Holds_AfterARestart_IsTrueOnlyOfTheSameStageAndBindings()
    {
        DatabaseLocation location = DatabaseLocation.OfFile(Path.Combine(_folder.FullName, "ioflow.db"));
        Registration stage = new() { Host = "hv1", Stage = "client" };
        (ControllerStore first, ControllerStore second) = (new(location), new(location));
        (_, _, _, _, VmBindings bindings) = first.Open(Sample.Now);
        Assert.False(first.Holds(stage, bindings));
        first.SaveStages(() => ([stage], bindings));

        (_, _, _, _, bindings) = second.Open(Sample.Now);

        Assert.True(second.Holds(stage.Clone(), bindings));
        Assert.False(second.Holds(new(stage) { SlaveVersion = "9.0.0" }, bindings));
        Assert.False(second.Holds(stage, new([("sql", Sample.VmId(1))])));
    }
}
