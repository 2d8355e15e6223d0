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

    /// <summary>Its device number, as lsblk shows it; empty if the path cannot be read.</summary>
    public static string FileSystemOf(string path)
    {
        const int WorkingFolder = -100;
        const int WithoutAskingAServer = 0x4000;

        // struct statx has one layout on every processor; stx_dev_major is at byte 136.
        uint[] status = new uint[64];
        return Statx(WorkingFolder, Encoding.UTF8.GetBytes($"{path}\0"), WithoutAskingAServer, 0, status) == 0
            ? $"{status[34]}:{status[35]}"
            : "";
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

    public static uint? UidOf(string name)
    {
        lock (PasswordLock)
        {
            // The uid follows the name and the password.
            nint entry = FindPasswordEntry(Encoding.UTF8.GetBytes($"{name}\0"));
            return entry == 0 ? null : (uint)Marshal.ReadInt32(entry, 2 * nint.Size);
        }
    }

    [DllImport("libc", EntryPoint = "getpwnam")]
    private static extern nint FindPasswordEntry(byte[] name);

    [DllImport("libc", EntryPoint = "access", SetLastError = true)]
    private static extern int Access(byte[] path, int mode);

    [DllImport("libc", EntryPoint = "statx")]
    private static extern int Statx(int folder, byte[] path, int flags, uint mask, [Out] uint[] status);

    [DllImport("libc", EntryPoint = "umount2")]
    private static extern int Unmount(byte[] path, int flags);

    [DllImport("libc", EntryPoint = "kill")]
    private static extern int Kill(int processId, int signal);

    [DllImport("libc", EntryPoint = "getpwuid")]
    private static extern nint GetPasswordEntry(uint uid);
}
