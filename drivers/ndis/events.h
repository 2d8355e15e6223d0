/* The stage's events, and the one request that waits for them. Its lock is taken under no other spin lock. */
#pragma once

#include "objects.h"

VOID IofEventsInitialize(VOID);

/* Only notes the event, so it is safe under [device]. IofEventsDeliver must follow. */
VOID IofEventsRaise(_In_ ioflow_event Event);
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofEventsDeliver(VOID);

/* Takes the request over, and returns what a dispatch routine must. */
_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofEventsAwait(_Inout_ PIRP Irp);

/* Cancels the waiting request, if it is this file's. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofEventsCleanup(_In_ PFILE_OBJECT File);

/* Returns `Status`. */
_IRQL_requires_max_(DISPATCH_LEVEL)
NTSTATUS IofEndIrp(_Inout_ PIRP Irp, _In_ NTSTATUS Status, _In_ SIZE_T Length);
