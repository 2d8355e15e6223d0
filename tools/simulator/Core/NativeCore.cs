using System.Runtime.InteropServices;

namespace IOFlow.Simulator.Core;

/// <summary>host/host.h. The calls for each request never block or call back, so they skip the GC transition.</summary>
internal static unsafe partial class NativeCore
{
    private const string Library = "ioflow-core";

    /// <summary>Why the core cannot be loaded, or null.</summary>
    public static string? Obstacle =>
        NativeLibrary.TryLoad(Library, typeof(NativeCore).Assembly, null, out _) ? null
        : OperatingSystem.IsWindows()
            ? $"the simulator needs {Library}.dll in {AppContext.BaseDirectory}; build.ps1 makes it if clang and lld are installed"
        : $"the simulator needs lib{Library}.so in {AppContext.BaseDirectory}; './build.sh build' makes it";

    [LibraryImport(Library, EntryPoint = "simulator_create")]
    public static partial nint Create(
        int role,
        long tickNs,
        nint heap,
        delegate* unmanaged<nint, nuint, nint> allocate,
        delegate* unmanaged<nint, nint, void> release,
        delegate* unmanaged<int, int> upperCase
    );

    [LibraryImport(Library, EntryPoint = "simulator_add_device", StringMarshalling = StringMarshalling.Utf8)]
    public static partial nint AddDevice(nint stage, int id, string share, uint* events);

    [LibraryImport(Library, EntryPoint = "simulator_control")]
    public static partial nuint Control(
        nint stage,
        byte[] message,
        nuint length,
        byte* reply,
        nuint capacity,
        long nowNs
    );

    [LibraryImport(Library, EntryPoint = "simulator_open", StringMarshalling = StringMarshalling.Utf8)]
    public static partial nint Open(
        nint device,
        long fileKey,
        string vm,
        string share,
        string file,
        string host,
        [MarshalAs(UnmanagedType.U1)] bool governedUpstream,
        long nowNs
    );

    [LibraryImport(Library, EntryPoint = "simulator_close")]
    public static partial void Close(nint handle, long nowNs);

    [LibraryImport(Library, EntryPoint = "simulator_slot_size")]
    public static partial nuint SlotSize();

    [LibraryImport(Library, EntryPoint = "simulator_submit"), SuppressGCTransition]
    [return: MarshalAs(UnmanagedType.U1)]
    public static partial bool Submit(
        nint device,
        nint slot,
        int id,
        nint handle,
        int operation,
        int length,
        long offset,
        long nowNs
    );

    [LibraryImport(Library, EntryPoint = "simulator_next"), SuppressGCTransition]
    public static partial int Next(nint device, long nowNs, ulong* wakeNs);

    [LibraryImport(Library, EntryPoint = "simulator_complete"), SuppressGCTransition]
    public static partial void Complete(nint device, nint slot, long nowNs);
}
