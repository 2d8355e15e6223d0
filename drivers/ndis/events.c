#include "events.h"

#include <ioflow_wire.h>

static struct {
    volatile LONG Raised;
    KSPIN_LOCK Lock;
    PIRP Waiting; /* Whoever takes its cancel routine off clears this, and completes it. */
} IofEvents;

_Use_decl_annotations_
NTSTATUS IofEndIrp(PIRP Irp, NTSTATUS Status, SIZE_T Length) {
    Irp->IoStatus.Status = Status;
    Irp->IoStatus.Information = Length;
    IoCompleteRequest(Irp, IO_NO_INCREMENT);
    return Status;
}

VOID IofEventsInitialize(VOID) {
    KeInitializeSpinLock(&IofEvents.Lock);
}

_Use_decl_annotations_
VOID IofEventsRaise(ioflow_event Event) {
    InterlockedOr(&IofEvents.Raised, (LONG)Event);
}

/* Under the lock. NULL if there is no request, or it is being cancelled. */
_IRQL_requires_(DISPATCH_LEVEL)
static PIRP IofTakeWaiting(VOID) {
    PIRP Irp = IofEvents.Waiting;
    if (Irp == NULL || IoSetCancelRoutine(Irp, NULL) == NULL) {
        return NULL;
    }
    IofEvents.Waiting = NULL;
    return Irp;
}

_Use_decl_annotations_
VOID IofEventsDeliver(VOID) {
    KIRQL Irql;
    KeAcquireSpinLock(&IofEvents.Lock, &Irql);
    PIRP Irp = ReadAcquire(&IofEvents.Raised) != 0 ? IofTakeWaiting() : NULL;
    ULONG Events = Irp != NULL ? (ULONG)InterlockedExchange(&IofEvents.Raised, 0) : 0;
    KeReleaseSpinLock(&IofEvents.Lock, Irql);
    if (Irp != NULL) {
        ioflow_write_event(Irp->AssociatedIrp.SystemBuffer, 0, Events);
        (VOID) IofEndIrp(Irp, STATUS_SUCCESS, IOFLOW_EVENT_MESSAGE_LENGTH);
    }
}

static DRIVER_CANCEL IofEventsCancel;

_Use_decl_annotations_
static VOID IofEventsCancel(PDEVICE_OBJECT Device, PIRP Irp) {
    UNREFERENCED_PARAMETER(Device);
    IoReleaseCancelSpinLock(Irp->CancelIrql);
    KIRQL Irql;
    KeAcquireSpinLock(&IofEvents.Lock, &Irql);
    IofEvents.Waiting = NULL;
    KeReleaseSpinLock(&IofEvents.Lock, Irql);
    (VOID) IofEndIrp(Irp, STATUS_CANCELLED, 0);
}

_Use_decl_annotations_
NTSTATUS IofEventsAwait(PIRP Irp) {
    if (IoGetCurrentIrpStackLocation(Irp)->Parameters.DeviceIoControl.OutputBufferLength <
        IOFLOW_EVENT_MESSAGE_LENGTH) {
        return IofEndIrp(Irp, STATUS_BUFFER_TOO_SMALL, 0);
    }
    KIRQL Irql;
    KeAcquireSpinLock(&IofEvents.Lock, &Irql);
    NTSTATUS Status = STATUS_DEVICE_BUSY;
    if (IofEvents.Waiting == NULL) {
        IofEvents.Waiting = Irp;
        (VOID) IoSetCancelRoutine(Irp, IofEventsCancel);
        Status = ReadBooleanAcquire(&Irp->Cancel) && IofTakeWaiting() != NULL ? STATUS_CANCELLED : STATUS_PENDING;
    }
    if (Status == STATUS_PENDING) {
        IoMarkIrpPending(Irp);
    }
    KeReleaseSpinLock(&IofEvents.Lock, Irql);
    if (Status != STATUS_PENDING) {
        return IofEndIrp(Irp, Status, 0);
    }
    IofEventsDeliver();
    return STATUS_PENDING;
}

_Use_decl_annotations_
VOID IofEventsCleanup(PFILE_OBJECT File) {
    KIRQL Irql;
    KeAcquireSpinLock(&IofEvents.Lock, &Irql);
    BOOLEAN Own = IofEvents.Waiting != NULL && IoGetCurrentIrpStackLocation(IofEvents.Waiting)->FileObject == File;
    PIRP Irp = Own ? IofTakeWaiting() : NULL;
    KeReleaseSpinLock(&IofEvents.Lock, Irql);
    if (Irp != NULL) {
        (VOID) IofEndIrp(Irp, STATUS_CANCELLED, 0);
    }
}
