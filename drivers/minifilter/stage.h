/* A stage: the core's host interface, the slave's messages, and the events for it. */
#pragma once

#include "objects.h"

_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofStageStart(_Inout_ IOF_STAGE *Stage, _In_ ioflow_role Role);

/* Its volumes must be gone. Does nothing to a stage that has not started. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofStageStop(_Inout_ IOF_STAGE *Stage);

/* Takes [directory] shared, and then [control]. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofStageLock(_Inout_ IOF_STAGE *Stage);
_IRQL_requires_max_(APC_LEVEL)
VOID IofStageUnlock(_Inout_ IOF_STAGE *Stage);

/* `Process` is 0 when the slave has gone. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofStageSetSlave(_Inout_ IOF_STAGE *Stage, _In_ ULONG Process);

/* Runs one message, and returns the length of its reply. Both buffers are nonpaged and the driver's own. */
_IRQL_requires_max_(APC_LEVEL)
SIZE_T
IofStageCall(_Inout_ IOF_STAGE *Stage, _In_reads_bytes_(Length) const UCHAR *Message, _In_ SIZE_T Length,
             _Out_writes_bytes_to_(Capacity, return ) UCHAR *Reply, _In_ SIZE_T Capacity);

_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofStageRaise(_Inout_ IOF_STAGE *Stage, _In_ ioflow_event Event);

/* Takes the events raised so far. With none, it waits up to half a second, and may then return 0. */
_IRQL_requires_max_(APC_LEVEL)
ULONG IofStageAwaitEvents(_Inout_ IOF_STAGE *Stage);

/* ioflow_scan_exchange, which waits up to half a second for a scan. The caller releases the one that it gets. */
_IRQL_requires_max_(APC_LEVEL)
BOOLEAN IofStageExchangeScan(_Inout_ IOF_STAGE *Stage,
                             _In_reads_bytes_(IOFLOW_SCAN_MESSAGE_LENGTH) const UCHAR *Message,
                             _Out_writes_bytes_(IOFLOW_SCAN_HEADER_LIMIT) UCHAR *Header, _Out_ ioflow_handout *Handout);

VOID IofStageCountBypass(_Inout_ IOF_STAGE *Stage, _In_ ioflow_bypass Reason);
