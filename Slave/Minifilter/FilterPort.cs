using System.Buffers.Binary;
using System.Runtime.InteropServices;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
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
/// also runs against a simulated kernel.
/// </summary>
internal sealed class FilterPort : IScanChannel, IDriverChannel
{
    public const string DefaultName = @"\IOFlowPort";

    private const uint Version = 1;
    private const uint SyncHandle = 1;
    private const int ReplyBytes = 1024 * 1024;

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

    public static DriverConnection Connect(string name, Role role, Action<StageReply> onEvent) =>
        DriverConnection.Open(
            new FilterPort(name, role, PortPurpose.Calls),
            _ => new FilterPort(name, role, PortPurpose.Events),
            ReplyBytes,
            onEvent
        );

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

    /// <summary>The driver ends each wait by itself, within 500 ms.</summary>
    public void Interrupt() { }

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
