/* Memory, time and locks, as the rest of the driver and the core use them. */
#pragma once

#include <fltKernel.h>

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

/* For a caller's buffer. It has been probed, but its owner can unmap or change it at any time. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofCopyGuarded(_Out_writes_bytes_(Length) PVOID To, _In_reads_bytes_(Length) const VOID *From,
                        _In_ SIZE_T Length);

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

/* Whether this thread may send requests down, query names and wait: it is not in the midst of another request. */
BOOLEAN IofMayIssueIo(VOID);

/* For a loop that waits for a count to reach zero: pauses, and says whether to go on. It gives up after 22 s. */
_IRQL_requires_max_(APC_LEVEL)
BOOLEAN IofPauseWhile(_In_ const volatile LONG *Count, _In_ ULONG64 StartNs);

ioflow_text IofText(_In_z_ const CHAR *String);

/* Sets the status that a pre-operation callback completes a request with, and returns what the callback must. */
FLT_PREOP_CALLBACK_STATUS IofCompleteWith(_Inout_ PFLT_CALLBACK_DATA Data, _In_ NTSTATUS Status);
