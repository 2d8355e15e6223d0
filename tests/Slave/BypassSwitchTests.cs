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

    [Fact]
    public async Task Set_InAFolderThatAnyoneCanWrite_NamesThatCause()
    {
        Assert.SkipWhen(OperatingSystem.IsWindows(), "the folder is opened up by its Unix mode");
        StateFolder.Claim(_folder.FullName, "slave").Dispose();
        _folder.UnixFileMode |= UnixFileMode.OtherWrite;

        IOFlowException error = await Assert.ThrowsAsync<IOFlowException>(() =>
            new BypassSwitch(_folder.FullName).SetAsync(on: true)
        );

        Assert.Contains("any account can write to it", error.Message, StringComparison.Ordinal);
    }

    public void Dispose() => _folder.Delete(recursive: true);
}
