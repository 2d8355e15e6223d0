using System.Runtime.InteropServices;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Slave.Windows;

/// <summary>Opens what <see cref="File"/> will not: a device, or a folder.</summary>
internal static class NtFile
{
    /// <summary>On failure the handle is invalid, and the last error says why.</summary>
    public static SafeFileHandle Open(string path, uint access, FileShare share, uint flags = 0) =>
        CreateFileW(path, access, share, 0, FileMode.Open, flags, 0);

    [DllImport("kernel32", CharSet = CharSet.Unicode, ExactSpelling = true, SetLastError = true)]
    private static extern SafeFileHandle CreateFileW(
        string path,
        uint access,
        FileShare share,
        nint security,
        FileMode mode,
        uint flags,
        nint template
    );
}
