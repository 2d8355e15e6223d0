using System.Runtime.InteropServices;

namespace IOFlow.Simulator.Core;

/// <summary>The core's memory in one run. It is freed as a whole, so a run can end with requests anywhere.</summary>
internal sealed unsafe class NativeHeap : IDisposable
{
    private readonly HashSet<nint> _blocks = [];
    private GCHandle _self;

    public NativeHeap() => _self = GCHandle.Alloc(this);

    public nint Context => GCHandle.ToIntPtr(_self);

    [UnmanagedCallersOnly]
    public static nint AllocateIn(nint context, nuint size) => Of(context).Allocate(size);

    [UnmanagedCallersOnly]
    public static void FreeIn(nint context, nint block)
    {
        Of(context)._blocks.Remove(block);
        NativeMemory.Free((void*)block);
    }

    public nint Allocate(nuint size)
    {
        nint block = (nint)NativeMemory.AllocZeroed(size);
        _blocks.Add(block);
        return block;
    }

    public void Dispose()
    {
        foreach (nint block in _blocks)
        {
            NativeMemory.Free((void*)block);
        }

        _blocks.Clear();
        _self.Free();
    }

    private static NativeHeap Of(nint context) => (NativeHeap)GCHandle.FromIntPtr(context).Target!;
}
