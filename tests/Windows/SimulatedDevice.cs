using IOFlow.Slave.Ndis;
using IOFlow.Slave.Windows;

namespace IOFlow.Tests.Windows;

/// <summary>Stands in for a handle to \\.\IOFlowNet, on a simulated machine.</summary>
internal sealed class SimulatedDevice : IDriverChannel
{
    private const int DeviceBusy = unchecked((int)0x80000011);
    private const int NameNotFound = unchecked((int)0xC0000034);
    private const int Cancelled = unchecked((int)0xC0000120);

    private readonly SimulatedMachine _machine;
    private readonly ControlCode _code;
    private volatile bool _interrupted;

    public SimulatedDevice(int port, ControlCode code)
    {
        (_machine, _code) = (new SimulatedMachine(port), code);
        int status = _machine.Exchange(FrameKind.Connect, @"\DosDevices\IOFlowNet"u8.ToArray(), 0).Status;
        if (status != 0)
        {
            Dispose();
            throw Failure(status);
        }
    }

    // The machine cancels a request that waits for long, and Windows would not.
    public int Exchange(byte[] message, byte[] reply)
    {
        (int Status, byte[] Bytes) answer;
        do
        {
            answer = _machine.Exchange(
                FrameKind.Message,
                [.. BitConverter.GetBytes((uint)_code), .. message],
                reply.Length
            );
        } while (answer.Status == Cancelled && !_interrupted);

        answer.Bytes.CopyTo(reply, 0);
        return answer.Status == 0 ? answer.Bytes.Length : throw Failure(answer.Status);
    }

    public void Interrupt() => _interrupted = true;

    public void Dispose() => _machine.Dispose();

    private static IOException Failure(int status) =>
        new(
            $"the device returned 0x{status:X8}",
            status switch
            {
                DeviceBusy => DriverErrors.Busy,
                NameNotFound => DriverErrors.NotLoaded,
                _ => status,
            }
        );
}
