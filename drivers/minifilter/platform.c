#include "platform.h"

/* Past the longest hold limit, which is when a write that waits for its scan ends. */
#define IOF_PATIENCE_NS (22 * IOF_SECOND_NS)

/* Not inlined: clang guards only the calls in a __try block, and not its own accesses to memory. */
static DECLSPEC_NOINLINE VOID IofCopy(_Out_writes_bytes_(Length) volatile UCHAR *To,
                                      _In_reads_bytes_(Length) const volatile UCHAR *From, _In_ SIZE_T Length) {
    RtlCopyMemory((PVOID)To, (const VOID *)From, Length);
}

_Use_decl_annotations_
NTSTATUS IofCopyGuarded(PVOID To, const VOID *From, SIZE_T Length) {
    __try {
        IofCopy(To, From, Length);
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return STATUS_INVALID_USER_BUFFER;
    }
    return STATUS_SUCCESS;
}

BOOLEAN IofMayIssueIo(VOID) {
    return KeGetCurrentIrql() == PASSIVE_LEVEL && !KeAreAllApcsDisabled() && IoGetTopLevelIrp() == NULL;
}

_Use_decl_annotations_
BOOLEAN IofPauseWhile(const volatile LONG *Count, ULONG64 StartNs) {
    if (ReadAcquire(Count) == 0 || IofNowNs() - StartNs >= IOF_PATIENCE_NS) {
        return FALSE;
    }
    LARGE_INTEGER Pause = IofRelativeTime(IOF_MILLISECOND_NS);
    (VOID) KeDelayExecutionThread(KernelMode, FALSE, &Pause);
    return TRUE;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofCompleteWith(PFLT_CALLBACK_DATA Data, NTSTATUS Status) {
    Data->IoStatus.Status = Status;
    Data->IoStatus.Information = 0;
    return FLT_PREOP_COMPLETE;
}
