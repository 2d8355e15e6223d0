using System.Runtime.InteropServices;
using System.Text;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Simulator.Models;
using IOFlow.Slave;

namespace IOFlow.Simulator.Core;

/// <summary>One machine's stage: the real core, which its slave reaches with the real bytes.</summary>
internal sealed unsafe class CoreStage : IStageConnection
{
    private const int ReplyCapacity = 1 << 16;

    private readonly VirtualClock _clock;
    private readonly nint _stage;
    private readonly uint* _events;
    private readonly byte* _reply;
    private readonly long _tickNs;
    private readonly long _tickOffsetNs;

    public CoreStage(
        Role role,
        IEnumerable<string> shares,
        TimeSpan tick,
        VirtualClock clock,
        NativeHeap heap,
        RequestPool requests,
        Dice dice
    )
    {
        (Role, _clock, _tickNs, _tickOffsetNs) = (role, clock, tick.Ns(), dice.Below(tick.Ns()));
        _stage = NativeCore.Create(
            (int)role,
            _tickNs,
            heap.Context,
            &NativeHeap.AllocateIn,
            &NativeHeap.FreeIn,
            &UpperCase
        );
        _events = (uint*)heap.Allocate(sizeof(uint));
        _reply = (byte*)heap.Allocate(ReplyCapacity);
        foreach (string share in shares)
        {
            Devices[share] = new CoreDevice(
                this,
                NativeCore.AddDevice(_stage, Devices.Count, share, _events),
                clock,
                requests
            );
        }
    }

    public event Action? Raised;

    public Role Role { get; }

    public Dictionary<string, CoreDevice> Devices { get; } = [];

    public Task Closed { get; } = new TaskCompletionSource().Task;

    public byte[] Exchange(byte[] message)
    {
        nuint length = NativeCore.Control(_stage, message, (nuint)message.Length, _reply, ReplyCapacity, _clock.NowNs);
        return new ReadOnlySpan<byte>(_reply, (int)length).ToArray();
    }

    /// <summary>The task is complete when this returns.</summary>
    public Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation)
    {
        StageReply reply = new(Exchange(message));
        foreach (CoreDevice device in Devices.Values)
        {
            device.Pump();
        }

        return Task.FromResult(reply);
    }

    /// <summary>Timers fire on the machine's own ticks, and never early.</summary>
    public long NextTick(long timeNs) => timeNs + _tickNs - 1 - ((timeNs + _tickOffsetNs + _tickNs - 1) % _tickNs);

    public void PassOnEvents()
    {
        if (*_events != 0)
        {
            *_events = 0;
            Raised?.Invoke();
        }
    }

    /// <summary>The heap owns the memory.</summary>
    public void Dispose() { }

    [UnmanagedCallersOnly]
    private static int UpperCase(int codePoint) =>
        Rune.TryCreate(codePoint, out Rune rune) ? Rune.ToUpperInvariant(rune).Value : codePoint;
}
