using System.Runtime.InteropServices;
using System.Text;

namespace IOFlow.Slave.Fuse;

/// <summary>The few system calls that .NET does not wrap.</summary>
internal static class Libc
{
    private const int SigTerm = 15;
    private static readonly object PasswordLock = new();

    public static void Terminate(int processId) => _ = Kill(processId, SigTerm);

    /// <summary>A FUSE mount outlives a server that was killed, and fails every call with ENOTCONN.</summary>
    public static void UnmountIfDead(string mount)
    {
        const int NotConnected = 107;
        const int Detach = 2;
        const int Readable = 4;
        byte[] path = Encoding.UTF8.GetBytes($"{mount}\0");
        if (Access(path, Readable) != 0 && Marshal.GetLastPInvokeError() == NotConnected)
        {
            _ = Unmount(path, Detach);
        }
    }

    public static string? AccountName(uint uid)
    {
        lock (PasswordLock)
        {
            // The name is the first field of struct passwd.
            nint entry = GetPasswordEntry(uid);
            return entry == 0 ? null : Marshal.PtrToStringUTF8(Marshal.ReadIntPtr(entry));
        }
    }

    [DllImport("libc", EntryPoint = "access", SetLastError = true)]
    private static extern int Access(byte[] path, int mode);

    [DllImport("libc", EntryPoint = "umount2")]
    private static extern int Unmount(byte[] path, int flags);

    [DllImport("libc", EntryPoint = "kill")]
    private static extern int Kill(int processId, int signal);

    [DllImport("libc", EntryPoint = "getpwuid")]
    private static extern nint GetPasswordEntry(uint uid);
}
