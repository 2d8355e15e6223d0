using System.Buffers.Binary;
using System.Runtime.InteropServices;
using IOFlow.Protocol.Control;
using IOFlow.Slave.Scanning;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Slave.Minifilter;

/// <summary>Numbered as in the greeting.</summary>
internal enum PortPurpose
{
    Calls,
    Events,
    Scans,
}

/// <summary>
/// One connection to the driver's communication port. It needs nothing of Windows but two calls of fltlib, so that it
/// also runs against a simulated kernel. Failures are <see cref="IOException"/>s that carry the HRESULT.
/// </summary>
internal sealed class FilterPort : IScanChannel
{
    public const string DefaultName = @"\IOFlowPort";

    public const int NotLoaded = unchecked((int)0x80070002);
    public const int AccessDenied = unchecked((int)0x80070005);
    public const int RoleOff = unchecked((int)0x80070032);
    public const int Busy = unchecked((int)0x800700AA);
    public const int VersionMismatch = unchecked((int)0x8007051A);

    private const uint Version = 1;
    private const uint SyncHandle = 1;

    private readonly SafeFileHandle _handle;

    public FilterPort(string name, Role role, PortPurpose purpose)
    {
        byte[] context = new byte[12];
        BinaryPrimitives.WriteUInt32LittleEndian(context, Version);
        BinaryPrimitives.WriteUInt32LittleEndian(context.AsSpan(4), (uint)role);
        BinaryPrimitives.WriteUInt32LittleEndian(context.AsSpan(8), (uint)purpose);
        int result = FilterConnectCommunicationPort(name, SyncHandle, context, (ushort)context.Length, 0, out _handle);
        if (result < 0)
        {
            _handle.SetHandleAsInvalid();
            throw Failure(result);
        }
    }

    /// <summary>Blocks until the driver answers, and returns what it left in the buffer.</summary>
    public byte[] Send(byte[] message, byte[] buffer) => buffer[..Exchange(message, buffer)];

    public int Exchange(byte[] message, byte[] reply)
    {
        int result = FilterSendMessage(
            _handle,
            message,
            (uint)message.Length,
            reply,
            (uint)reply.Length,
            out uint length
        );
        return result < 0 ? throw Failure(result) : (int)length;
    }

    public void Dispose() => _handle.Dispose();

    private static IOException Failure(int result) => new($"the driver's port returned 0x{result:X8}", result);

    [DllImport("fltlib", CharSet = CharSet.Unicode, ExactSpelling = true)]
    private static extern int FilterConnectCommunicationPort(
        string name,
        uint options,
        byte[] context,
        ushort contextLength,
        nint security,
        out SafeFileHandle port
    );

    [DllImport("fltlib", ExactSpelling = true)]
    private static extern int FilterSendMessage(
        SafeFileHandle port,
        byte[] input,
        uint inputLength,
        [Out] byte[] output,
        uint outputLength,
        out uint returned
    );
}
