using System.Runtime.InteropServices;

namespace IOFlow.Slave.Fuse;

/// <summary>The few system calls that .NET does not wrap.</summary>
internal static class Libc
{
    private const int SigTerm = 15;
    private static readonly object PasswordLock = new();

    public static void Terminate(int processId) => _ = Kill(processId, SigTerm);

    public static string? AccountName(uint uid)
    {
        lock (PasswordLock)
        {
            // The name is the first field of struct passwd.
            nint entry = GetPasswordEntry(uid);
            return entry == 0 ? null : Marshal.PtrToStringUTF8(Marshal.ReadIntPtr(entry));
        }
    }

    [DllImport("libc", EntryPoint = "kill")]
    private static extern int Kill(int processId, int signal);

    [DllImport("libc", EntryPoint = "getpwuid")]
    private static extern nint GetPasswordEntry(uint uid);
}
