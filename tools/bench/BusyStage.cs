using System.Diagnostics;
using System.Runtime.InteropServices;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Simulator.Core;
using IOFlow.Slave;
using IOFlow.Slave.Scanning;

namespace IOFlow.Bench;

/// <summary>The real core with no IO under it. Before it answers a call, each of its flows makes a few requests, which take no time.</summary>
internal sealed unsafe class BusyStage : IStage, IStageConnection
{
    private const int ReplyCapacity = 1 << 16;

    private readonly nint _stage;
    private readonly nint _device;
    private readonly byte* _reply;
    private readonly (nint Handle, nint Slot)[] _flows;
    private readonly bool[] _isHeld;

    public BusyStage(NativeHeap heap, int tenants)
    {
        _stage = NativeCore.Create(
            (int)Role.Client,
            1_000_000,
            heap.Context,
            &NativeHeap.AllocateIn,
            &NativeHeap.FreeIn,
            &SameCase
        );
        _device = NativeCore.AddDevice(_stage, 0, "X", (uint*)heap.Allocate(sizeof(uint)));
        _reply = (byte*)heap.Allocate(ReplyCapacity);
        _isHeld = new bool[tenants];
        _flows =
        [
            .. Enumerable
                .Range(0, tenants)
                .Select(tenant =>
                    (
                        NativeCore.Open(_device, tenant, "", "X", $"t{tenant}/disk.vhdx", ".", false, NowNs),
                        (nint)heap.Allocate(NativeCore.SlotSize())
                    )
                ),
        ];
    }

    public string Name => "client";

    public bool WasTakenOver => false;

    public bool IsInDriver => true;

    public bool IsAbsent => false;

    public Inventory? Inventory { get; init; }

    public Task NextChange => Closed;

    public Task Closed { get; } = new TaskCompletionSource().Task;

    private static long NowNs => Stopwatch.GetElapsedTime(0).Ticks * 100;

    public Task<IStageConnection> ConnectAsync(Action<StageReply> onEvent, CancellationToken cancellation) =>
        Task.FromResult<IStageConnection>(this);

    public Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation)
    {
        lock (_flows)
        {
            ulong wakeNs = 0;
            for (int flow; (flow = NativeCore.Next(_device, NowNs, &wakeNs)) >= 0; _isHeld[flow] = false)
            {
                NativeCore.Complete(_device, _flows[flow].Slot, NowNs);
            }

            for (int requests = 3 * _flows.Length; requests > 0; requests--)
            {
                int flow = Random.Shared.Next(_flows.Length);
                if (
                    !(
                        _isHeld[flow] =
                            _isHeld[flow]
                            || !NativeCore.Submit(
                                _device,
                                _flows[flow].Slot,
                                flow,
                                _flows[flow].Handle,
                                0,
                                8192,
                                0,
                                NowNs
                            )
                    )
                )
                {
                    NativeCore.Complete(_device, _flows[flow].Slot, NowNs);
                }
            }

            nuint length = NativeCore.Control(_stage, message, (nuint)message.Length, _reply, ReplyCapacity, NowNs);
            StageReply reply = new(new ReadOnlySpan<byte>(_reply, (int)length).ToArray());

            // As a real stage would. The controller plans twice for one that lacks a feature, to see if it matters.
            reply.Features.Add(Feature.Routes);
            return Task.FromResult(reply);
        }
    }

    public IScanChannel OpenScanChannel() => throw new IOException("this stage has no scanners");

    public Task StopAsync() => Task.CompletedTask;

    public string VolumeOf(Device device) => "";

    public StageDirectory? ComposeDirectory(Peers peers) => null;

    public Task<string> NameAsync(string identity) => Task.FromResult(identity);

    /// <summary>The heap owns the memory.</summary>
    public void Dispose() { }

    [UnmanagedCallersOnly]
    private static int SameCase(int codePoint) => codePoint;
}
