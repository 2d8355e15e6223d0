using System.Runtime.InteropServices;

namespace IOFlow.Slave.Scanning;

/// <summary>The Antimalware Scan Interface of Windows. It names no signature, and a call cannot be given a time limit.</summary>
internal sealed class AmsiEngine : IScanEngine
{
    private const int FirstBlockedByAdministrator = 0x4000;
    private const int LastBlockedByAdministrator = 0x4FFF;
    private const int Detected = 0x8000;

    private nint _context;

    public static string? SignatureOf(int result) =>
        result switch
        {
            >= Detected => "AMSI.Detected",
            >= FirstBlockedByAdministrator and <= LastBlockedByAdministrator => "AMSI.BlockedByAdministrator",
            _ => null,
        };

    public string? Scan(ReadOnlySpan<byte> content, string file, TimeSpan patience)
    {
        if (_context == 0)
        {
            Check(AmsiInitialize("IOFlow", out nint context));
            _context = context;
        }

        Check(
            AmsiScanBuffer(
                _context,
                ref MemoryMarshal.GetReference(content),
                (uint)content.Length,
                file,
                0,
                out int result
            )
        );
        return SignatureOf(result);
    }

    public void Dispose()
    {
        if (_context != 0)
        {
            AmsiUninitialize(_context);
            _context = 0;
        }
    }

    // A provider that has been restarted needs a new context.
    private void Check(int result)
    {
        if (result < 0)
        {
            Dispose();
            throw new IOException($"AMSI returned 0x{result:X8}; is an antimalware provider running?", result);
        }
    }

    [DllImport("amsi", CharSet = CharSet.Unicode, ExactSpelling = true)]
    [DefaultDllImportSearchPaths(DllImportSearchPath.System32)]
    private static extern int AmsiInitialize(string application, out nint context);

    [DllImport("amsi", CharSet = CharSet.Unicode, ExactSpelling = true)]
    [DefaultDllImportSearchPaths(DllImportSearchPath.System32)]
    private static extern int AmsiScanBuffer(
        nint context,
        ref byte buffer,
        uint length,
        string name,
        nint session,
        out int result
    );

    [DllImport("amsi", ExactSpelling = true)]
    [DefaultDllImportSearchPaths(DllImportSearchPath.System32)]
    private static extern void AmsiUninitialize(nint context);
}
