/*
 * A device's requests, from the pre-operation callback to the post-operation one.
 *
 *                +--------------------------- the core passes it ----------------------------+
 *                |                                                                           v
 *   IofQueueSubmit --held, synchronous---> waiting in its own thread ------released------> below --> IofQueueComplete
 *                |                            | cancelled                                    ^
 *                |                            v                                              | a release thread
 *                |                          done <--cancelled--+------------+                |
 *                |                                             |            |                |
 *                +-held, asynchronous--> arriving --------> pended --released--> ready ------+
 *
 * Pended and ready requests are in the cancel-safe queue. An arriving one is held by the core but not yet in that
 * queue, and if it is released meanwhile it is ready as soon as it gets there. A routed write is held
 * while it is scanned, and if it is denied it is done where it would have gone below.
 */
#pragma once

#include "objects.h"

typedef struct IOF_REQUEST IOF_REQUEST;

/* The device must be deleted afterwards, whatever the result. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofQueueInitialize(_Inout_ IOF_DEVICE *Device, _In_ PFLT_INSTANCE Instance);
_IRQL_requires_max_(APC_LEVEL)
VOID IofQueueDelete(_Inout_ IOF_DEVICE *Device);

/* Whoever unlocks a device runs its scheduler, so no change can leave a request behind. */
_IRQL_requires_max_(DISPATCH_LEVEL)
_IRQL_raises_(DISPATCH_LEVEL)
_IRQL_saves_global_(DeviceLock, Device)
_Acquires_lock_(Device->Lock)
VOID IofQueueLock(_Inout_ IOF_DEVICE *Device);
_IRQL_requires_(DISPATCH_LEVEL)
_IRQL_restores_global_(DeviceLock, Device)
_Releases_lock_(Device->Lock)
VOID IofQueueUnlock(_Inout_ IOF_DEVICE *Device);

/*
 * Takes over the caller's reference on the handle, and returns what the pre-operation callback must. With
 * FLT_PREOP_SUCCESS_WITH_CALLBACK, *Request is for IofQueueComplete. Only an IRP can be submitted.
 */
_IRQL_requires_max_(APC_LEVEL)
FLT_PREOP_CALLBACK_STATUS
IofQueueSubmit(_In_ IOF_HANDLE *Handle, _Inout_ IOF_BINDING *Binding, _Inout_ PFLT_CALLBACK_DATA Data,
               _Outptr_result_maybenull_ IOF_REQUEST **Request);

/* Takes over the scan of a whole file, waits for it up to the hold limit, and returns the status of its verdict. */
_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofQueueScan(_In_ IOF_HANDLE *Handle, _In_ const IOF_BINDING *Binding, _Inout_ ioflow_scan *Scan);

_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofQueueComplete(_In_ IOF_REQUEST *Request, _In_ ULONG Transferred);

/* For a release thread that the device has called for: sends one ready request down. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofQueueServe(_Inout_ IOF_DEVICE *Device);

/* Releases what the binding has held, and sends it down from this thread if that is safe. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofQueueReleaseHeld(_In_ IOF_BINDING *Binding);

/* Releases everything, and holds nothing from now on. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofQueueDrain(_Inout_ IOF_DEVICE *Device);
