using IOFlow.Protocol;
using IOFlow.Slave;

namespace IOFlow.Tests.Slave;

public sealed class BypassSwitchTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-");

    [Fact]
    public void StateFolderNear_SlaveThatRanOnlyBesideTheUsualFolder_IsFound()
    {
        string usual = Path.Combine(_folder.FullName, "ioflow");
        StateFolder.Claim(usual, "controller").Dispose();
        Assert.Equal(usual, BypassSwitch.StateFolderNear(usual));

        StateFolder.Claim($"{usual}-slave", "slave").Dispose();
        Assert.Equal($"{usual}-slave", BypassSwitch.StateFolderNear(usual));

        StateFolder.Claim(usual, "slave").Dispose();
        Assert.Equal(usual, BypassSwitch.StateFolderNear(usual));
    }

    public void Dispose() => _folder.Delete(recursive: true);
}
