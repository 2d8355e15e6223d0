using System.ComponentModel;
using System.Runtime.InteropServices;

namespace IOFlow.Cli;

/// <summary>
/// On Linux this project is published twice. artifacts/bin/ioflow is native code, because starting .NET takes longer
/// than a whole apply may. ASP.NET Core's gRPC server and EF Core need the full runtime, so for the commands that
/// need it, such as the services, that program hands its process over to the ordinary build, in the folder beside it.
/// </summary>
internal static class ServiceProgram
{
    /// <summary>Returns only by throwing.</summary>
    public static Task<int> TakeOver()
    {
        string program = Path.Combine(Path.GetDirectoryName(Environment.ProcessPath)!, "services", "ioflow");
        IEnumerable<string> arguments = Environment.GetCommandLineArgs().Skip(1).Prepend(program);
        nint[] pointers = [.. arguments.Select(Marshal.StringToCoTaskMemUTF8), 0];
        _ = Execute(pointers[0], pointers);
        throw new Win32Exception($"cannot run {program}: {Marshal.GetLastPInvokeErrorMessage()}");
    }

    [DllImport("libc", EntryPoint = "execv", SetLastError = true)]
    private static extern int Execute(nint path, nint[] arguments);
}
