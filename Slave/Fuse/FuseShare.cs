using IOFlow.Protocol;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Fuse;

/// <summary>A FUSE stage to run: programs use <paramref name="Mount"/>, and the stage uses <paramref name="Backing"/>.</summary>
public sealed record FuseShare(string Name, string Backing, string Mount, Role Role)
{
    /// <summary>Reads NAME=BACKING:MOUNT, for a server stage.</summary>
    public static FuseShare Parse(string text) =>
        text.Split('=', 2) is [{ Length: > 0 } name, string folders]
        && folders.Split(':') is [{ Length: > 0 } backing, { Length: > 0 } mount]
            ? new FuseShare(name, FullPath(backing), FullPath(mount), Role.Server)
            : throw new IOFlowException($"'{text}' is not NAME=BACKING:MOUNT, like vms=/srv/vms:/mnt/vms");

    private static string FullPath(string path) => Path.TrimEndingDirectorySeparator(Path.GetFullPath(path));
}
