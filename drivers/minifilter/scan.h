/* A scan and its private copy of the data (ioflow_scan.h). A write goes down from that copy. */
#pragma once

#include "objects.h"

typedef struct IOF_SCAN {
    ioflow_scan Core;
    /* One for its request, one while it is gathered for, and one for each reply that is being made from it. */
    volatile LONG References;
    PUCHAR Copy; /* Whole pages, since a file system may round a transfer up to a sector. NULL if none could be made. */
    SIZE_T ReservedBytes;

    /* For a write. */
    PMDL Mdl; /* The copy's, until the Filter Manager has it. */
    LONGLONG Offset;
    LIST_ENTRY InBinding;
} IOF_SCAN;

/* NULL when out of memory. The caller fills the copy, if there is one, and then sets Core.data. */
_IRQL_requires_max_(APC_LEVEL)
IOF_SCAN *IofScanCreate(_In_ ioflow_occasion Occasion, _In_ ULONG Length);

/* In the write's pre-operation callback. NULL when out of memory. */
_IRQL_requires_max_(APC_LEVEL)
IOF_SCAN *IofScanOfWrite(_In_ PFLT_CALLBACK_DATA Data);

/* Just before the write goes down: puts the bytes that were scanned in the place of the caller's. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofScanSwapBuffer(_Inout_ ioflow_scan *Core, _Inout_ PFLT_CALLBACK_DATA Data);

VOID IofScanKeep(_Inout_ ioflow_scan *Core);
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofScanRelease(_Inout_opt_ ioflow_scan *Core);

NTSTATUS IofStatusOfVerdict(_In_ ioflow_verdict Verdict);
