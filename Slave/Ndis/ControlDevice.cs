using System.Runtime.InteropServices;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Windows;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Slave.Ndis;

internal enum ControlCode : uint
{
    Call = 0x12E400,
    Events = 0x12E404,
}

/// <summary>A handle to the control device of ioflownet.sys, for one control code.</summary>
internal sealed class ControlDevice : IDriverChannel
{
    private const string Path = @"\\.\IOFlowNet";
    private const uint ReadAndWrite = 0xC0000000;

    /// <summary>Windows takes this much nonpaged pool for each call. Longer statistics come in pages.</summary>
    private const int ReplyBytes = 256 * 1024;

    private readonly SafeFileHandle _handle;
    private readonly ControlCode _code;

    public ControlDevice(ControlCode code)
    {
        _code = code;
        _handle = NtFile.Open(Path, ReadAndWrite, FileShare.ReadWrite);
        if (_handle.IsInvalid)
        {
            throw LastFailure();
        }
    }

    /// <summary>The driver turns a second slave away at its first call, which must come before it takes any event.</summary>
    public static DriverConnection Connect(Func<ControlCode, IDriverChannel> open, Action<StageReply> onEvent) =>
        DriverConnection.Open(
            open(ControlCode.Call),
            calls =>
            {
                calls.Exchange(StageCalls.GetQueueInfo(), new byte[ReplyBytes]);
                return open(ControlCode.Events);
            },
            ReplyBytes,
            onEvent
        );

    public int Exchange(byte[] message, byte[] reply) =>
        DeviceIoControl(_handle, _code, message, (uint)message.Length, reply, (uint)reply.Length, out uint length, 0)
            ? (int)length
            : throw LastFailure();

    public void Interrupt() => CancelIoEx(_handle, 0);

    public void Dispose() => _handle.Dispose();

    private static IOException LastFailure()
    {
        int result = Marshal.GetHRForLastWin32Error();
        return new IOException($"the network driver returned 0x{result:X8}", result);
    }

    [DllImport("kernel32", ExactSpelling = true, SetLastError = true)]
    private static extern bool DeviceIoControl(
        SafeFileHandle device,
        ControlCode code,
        byte[] input,
        uint inputLength,
        [Out] byte[] output,
        uint outputLength,
        out uint returned,
        nint overlapped
    );

    [DllImport("kernel32", ExactSpelling = true)]
    private static extern bool CancelIoEx(SafeFileHandle device, nint overlapped);
}
