/* Memory, time and locks, as both drivers and their cores use them. */
#pragma once

#include <ntifs.h>

#include <ioflow.h>

#define IOF_POOL_TAG 0x6c464f49UL /* "IOFl" */
#define IOF_MILLISECOND_NS 1000000ULL
#define IOF_SECOND_NS 1000000000ULL

/* Zeroed and nonpaged. */
_IRQL_requires_max_(DISPATCH_LEVEL)
_Must_inspect_result_
PVOID IofAllocate(_In_ SIZE_T Size);
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofFree(_In_opt_ PVOID Memory);

ULONG64 IofNowNs(VOID);

/* A span as timers and waits take it: negative, in units of 100 ns, and never zero. */
LARGE_INTEGER IofRelativeTime(_In_ ULONG64 SpanNs);

_IRQL_requires_max_(APC_LEVEL)
_Acquires_lock_(_Global_critical_region_)
VOID IofLockShared(_Inout_ PERESOURCE Lock);
_IRQL_requires_max_(APC_LEVEL)
_Acquires_lock_(_Global_critical_region_)
VOID IofLockExclusive(_Inout_ PERESOURCE Lock);
_IRQL_requires_max_(APC_LEVEL)
_Releases_lock_(_Global_critical_region_)
VOID IofUnlock(_Inout_ PERESOURCE Lock);

ioflow_text IofText(_In_z_ const CHAR *String);

/* Brings a high-resolution timer forward, if it is due later. Its callback sets *DueNs to IOFLOW_NEVER. */
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofWakeBy(_In_ PEX_TIMER Timer, _Inout_ ULONG64 *DueNs, _In_ ULONG64 WakeNs);

/* The part of the core's host that is the same in any driver. The caller adds its locks, events and hop. */
ioflow_host IofKernelHost(_In_ ioflow_role Role);
