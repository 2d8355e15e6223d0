/* What a file system filter needs of the kernel, beyond the drivers' common services. */
#pragma once

#include <fltKernel.h>

#include "services.h"

/* For a caller's buffer. It has been probed, but its owner can unmap or change it at any time. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofCopyGuarded(_Out_writes_bytes_(Length) PVOID To, _In_reads_bytes_(Length) const VOID *From,
                        _In_ SIZE_T Length);

/* Whether this thread may send requests down, query names and wait: it is not in the midst of another request. */
BOOLEAN IofMayIssueIo(VOID);

/* For a loop that waits for a count to reach zero: pauses, and says whether to go on. It gives up after 22 s. */
_IRQL_requires_max_(APC_LEVEL)
BOOLEAN IofPauseWhile(_In_ const volatile LONG *Count, _In_ ULONG64 StartNs);

/* Sets the status that a pre-operation callback completes a request with, and returns what the callback must. */
FLT_PREOP_CALLBACK_STATUS IofCompleteWith(_Inout_ PFLT_CALLBACK_DATA Data, _In_ NTSTATUS Status);
