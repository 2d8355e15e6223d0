#include "services.h"

_Use_decl_annotations_
PVOID IofAllocate(SIZE_T Size) {
    /* Its successor, ExAllocatePool2, is not in Windows Server 2016 or 2019. */
#pragma warning(suppress : 4996)
    PVOID Memory = ExAllocatePoolWithTag(NonPagedPoolNx, Size, IOF_POOL_TAG);
    if (Memory != NULL) {
        RtlZeroMemory(Memory, Size);
    }
    return Memory;
}

_Use_decl_annotations_
VOID IofFree(PVOID Memory) {
    if (Memory != NULL) {
        ExFreePoolWithTag(Memory, IOF_POOL_TAG);
    }
}

ULONG64 IofNowNs(VOID) {
    LARGE_INTEGER Frequency;
    ULONG64 Ticks = (ULONG64)KeQueryPerformanceCounter(&Frequency).QuadPart;
    ULONG64 PerSecond = (ULONG64)Frequency.QuadPart;
    return Ticks / PerSecond * IOF_SECOND_NS + Ticks % PerSecond * IOF_SECOND_NS / PerSecond;
}

_Use_decl_annotations_
LARGE_INTEGER IofRelativeTime(ULONG64 SpanNs) {
    LARGE_INTEGER Time;
    Time.QuadPart = -(LONGLONG)(SpanNs / 100 + 1);
    return Time;
}

_Use_decl_annotations_
VOID IofLockShared(PERESOURCE Lock) {
    KeEnterCriticalRegion();
    (VOID) ExAcquireResourceSharedLite(Lock, TRUE);
}

_Use_decl_annotations_
VOID IofLockExclusive(PERESOURCE Lock) {
    KeEnterCriticalRegion();
    (VOID) ExAcquireResourceExclusiveLite(Lock, TRUE);
}

_Use_decl_annotations_
VOID IofUnlock(PERESOURCE Lock) {
    ExReleaseResourceLite(Lock);
    KeLeaveCriticalRegion();
}

_Use_decl_annotations_
ioflow_text IofText(const CHAR *String) {
    ioflow_text Text = {String, strlen(String)};
    return Text;
}

_Use_decl_annotations_
VOID IofWakeBy(PEX_TIMER Timer, ULONG64 *DueNs, ULONG64 WakeNs) {
    if (WakeNs < *DueNs) {
        /* A high-resolution timer takes relative times only, and the caller's time may be from before its lock. */
        ULONG64 NowNs = IofNowNs();
        (VOID) ExSetTimer(Timer, IofRelativeTime(WakeNs > NowNs ? WakeNs - NowNs : 0).QuadPart, 0, NULL);
        *DueNs = WakeNs;
    }
}

static void *IofHostAllocate(_In_opt_ void *Context, _In_ size_t Size) {
    UNREFERENCED_PARAMETER(Context);
    return IofAllocate(Size);
}

static void IofHostFree(_In_opt_ void *Context, _In_ void *Memory) {
    UNREFERENCED_PARAMETER(Context);
    IofFree(Memory);
}

_IRQL_requires_max_(APC_LEVEL)
static uint32_t IofHostUpperCase(_In_ uint32_t CodePoint) {
    return RtlUpcaseUnicodeChar((WCHAR)CodePoint);
}

_Use_decl_annotations_
ioflow_host IofKernelHost(ioflow_role Role) {
    const ioflow_host Host = {.allocate = IofHostAllocate,
                              .free = IofHostFree,
                              .upper_case = IofHostUpperCase,
                              .timer_tick_ns = IOF_MILLISECOND_NS,
                              .stuck_after_ns = IOF_SECOND_NS,
                              .role = Role};
    return Host;
}
