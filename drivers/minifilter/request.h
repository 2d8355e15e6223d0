/* One request that the core knows of. Shared by the two halves of the queue: queue.c and pending.c. */
#pragma once

#include "queue.h"

typedef enum IOF_HOLD { IofArriving, IofWaiting, IofPended } IOF_HOLD;

struct IOF_REQUEST {
    /* Fixed from submission to completion. */
    IOF_HANDLE *Handle;
    IOF_DEVICE *Device;
    PFLT_CALLBACK_DATA Data;

    /* [device] */
    ioflow_request Core;
    IOF_HOLD Hold;
    BOOLEAN Released;
    LIST_ENTRY Link; /* In the device's ready requests, or its spares. */
    KEVENT Go;       /* For one that is waiting. */
};

/* Ends a request that will not go down by way of its queue, whether the core has released it or not. */
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofRequestAbandon(_In_ IOF_REQUEST *Request);

/* For a request that the core has released: readies it to go down, or ends it if a scan has denied it. */
_IRQL_requires_max_(APC_LEVEL)
FLT_PREOP_CALLBACK_STATUS IofRequestProceed(_In_ IOF_REQUEST *Request);

/* Sends a held request around its queue, but never around a scan. */
_IRQL_requires_max_(APC_LEVEL)
FLT_PREOP_CALLBACK_STATUS
IofRequestBypass(_In_ IOF_REQUEST *Request, _In_ ioflow_bypass Reason);

_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofPendingInitialize(_Inout_ IOF_DEVICE *Device, _In_ PFLT_INSTANCE Instance);

/* [device] Sees to it that the ready requests go down. Returns when to call again if they have not. */
_IRQL_requires_(DISPATCH_LEVEL)
ULONG64 IofPendingCallThreads(_Inout_ IOF_DEVICE *Device);

/* Pends an arriving request, and returns what the pre-operation callback must. */
_IRQL_requires_max_(APC_LEVEL)
FLT_PREOP_CALLBACK_STATUS IofPend(_In_ IOF_REQUEST *Request);

/* Cleanup waits for this count. It does not wait for a flush, which may be behind other handles' writes. */
static inline VOID IofCountPended(_Inout_ IOF_HANDLE *Handle, _In_ ioflow_operation Operation, _In_ LONG Change) {
    if (Operation != IOFLOW_FLUSH) {
        InterlockedExchangeAdd(&Handle->Pended, Change);
        InterlockedExchangeAdd(&Handle->Volume->Pended, Change);
    }
}
