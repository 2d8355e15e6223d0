using IOFlow.Protocol.Control;
using IOFlow.Simulator.Models;

namespace IOFlow.Simulator.Core;

/// <summary>One share at one stage: requests go in, and the core says when they go on.</summary>
internal sealed unsafe class CoreDevice(CoreStage stage, nint device, VirtualClock clock, RequestPool requests)
{
    private readonly bool _isClient = stage.Role == Role.Client;
    private long _timerNs = long.MaxValue;

    public nint Open(VirtualDisk disk, string host, bool governedUpstream) =>
        NativeCore.Open(device, disk.Number, disk.Identity, disk.Share, disk.File, host, governedUpstream, clock.NowNs);

    public void Close(nint handle)
    {
        NativeCore.Close(handle, clock.NowNs);
        Pump();
    }

    public void Submit(Request request, nint handle)
    {
        (long offset, int size, bool isWrite) = request.Access;
        if (NativeCore.Submit(device, SlotOf(request), request.Id, handle, isWrite ? 1 : 0, size, offset, clock.NowNs))
        {
            Release(request);
        }

        Pump();
    }

    public void Complete(Request request)
    {
        NativeCore.Complete(device, SlotOf(request), clock.NowNs);
        Pump();
    }

    public void Pump()
    {
        ulong wakeNs;
        while (NativeCore.Next(device, clock.NowNs, &wakeNs) is >= 0 and var id)
        {
            Release(requests[id]);
        }

        if (
            wakeNs < (ulong)_timerNs
            && stage.NextTick(Math.Max((long)wakeNs, clock.NowNs + 1)) is var due
            && due < _timerNs
        )
        {
            clock.At(_timerNs = due, OnTimer);
        }

        stage.PassOnEvents();
    }

    private nint SlotOf(Request request) => _isClient ? request.ClientSlot : request.ServerSlot;

    private void Release(Request request)
    {
        if (_isClient)
        {
            request.Route.Connection.Send(request);
        }
        else
        {
            request.Route.Disk.Device.Take(request);
        }
    }

    // A timer that was set again leaves its old event behind.
    private void OnTimer()
    {
        if (clock.NowNs == _timerNs)
        {
            _timerNs = long.MaxValue;
            Pump();
        }
    }
}
