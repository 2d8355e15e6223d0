/* The core's side of a device's queue: the lock, the timer, and requests in and out. */
#include "platform.h"

#include "request.h"
#include "stage.h"

#define IOF_SPARE_LIMIT 512

_Use_decl_annotations_
VOID IofQueueLock(IOF_DEVICE *Device) {
    KIRQL Irql;
    KeAcquireSpinLock(&Device->Lock, &Irql);
    Device->LockIrql = Irql;
    Device->NowNs = IofNowNs();
    if (IsListEmpty(&Device->Ready)) {
        Device->ProgressNs = Device->NowNs;
    }
}

_Use_decl_annotations_
VOID IofQueueUnlock(IOF_DEVICE *Device) {
    ioflow_request *Next = NULL;
    while ((Next = ioflow_next(Device->Core, Device->NowNs)) != NULL) {
        IOF_REQUEST *Request = CONTAINING_RECORD(Next, IOF_REQUEST, Core);
        Request->Released = TRUE;
        if (Request->Hold == IofWaiting) {
            (VOID) KeSetEvent(&Request->Go, IO_DISK_INCREMENT, FALSE);
        } else if (Request->Hold == IofPended) {
            InsertTailList(&Device->Ready, &Request->Link);
        }
    }
    ULONG64 WakeNs = ioflow_wake_time_ns(Device->Core);
    if (!IsListEmpty(&Device->Ready)) {
        ULONG64 StallNs = IofPendingCallThreads(Device);
        WakeNs = StallNs < WakeNs ? StallNs : WakeNs;
    }
    if (WakeNs < Device->TimerDueNs) {
        /* A high-resolution timer takes relative times only. */
        ULONG64 SpanNs = WakeNs > Device->NowNs ? WakeNs - Device->NowNs : 0;
        (VOID) ExSetTimer(Device->Timer, IofRelativeTime(SpanNs).QuadPart, 0, NULL);
        Device->TimerDueNs = WakeNs;
    }

    KeReleaseSpinLock(&Device->Lock, Device->LockIrql);
}

static EXT_CALLBACK IofQueueTimer;

_Use_decl_annotations_
static VOID IofQueueTimer(PEX_TIMER Timer, PVOID Context) {
    UNREFERENCED_PARAMETER(Timer);
    IOF_DEVICE *Device = Context;
    IofQueueLock(Device);
    Device->TimerDueNs = IOFLOW_NEVER;
    IofQueueUnlock(Device);
}

_Use_decl_annotations_
NTSTATUS IofQueueInitialize(IOF_DEVICE *Device, PFLT_INSTANCE Instance) {
    KeInitializeSpinLock(&Device->Lock);
    InitializeListHead(&Device->Ready);
    InitializeListHead(&Device->Spares);
    Device->TimerDueNs = IOFLOW_NEVER;
    Device->Timer = ExAllocateTimer(IofQueueTimer, Device, EX_TIMER_HIGH_RESOLUTION);
    return Device->Timer != NULL ? IofPendingInitialize(Device, Instance) : STATUS_INSUFFICIENT_RESOURCES;
}

_Use_decl_annotations_
VOID IofQueueDelete(IOF_DEVICE *Device) {
    if (Device->Timer != NULL) {
        (VOID) ExDeleteTimer(Device->Timer, TRUE, TRUE, NULL);
    }
    while (!IsListEmpty(&Device->Spares)) {
        IofFree(CONTAINING_RECORD(RemoveHeadList(&Device->Spares), IOF_REQUEST, Link));
    }
}

_Use_decl_annotations_
VOID IofQueueDrain(IOF_DEVICE *Device) {
    IofQueueLock(Device);
    ioflow_drain(Device->Core);
    IofQueueUnlock(Device);
    FltCbdqDisable(&Device->Queue);
}

/* [device] */
_IRQL_requires_(DISPATCH_LEVEL)
static IOF_REQUEST *IofTakeSpare(_Inout_ IOF_DEVICE *Device) {
    if (IsListEmpty(&Device->Spares)) {
        return IofAllocate(sizeof(IOF_REQUEST));
    }
    Device->SpareCount--;
    return CONTAINING_RECORD(RemoveHeadList(&Device->Spares), IOF_REQUEST, Link);
}

/* [device] Unlocks the device before it drops the handle, which may be all that keeps the device. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofEndAndUnlock(_In_ IOF_REQUEST *Request) {
    IOF_DEVICE *Device = Request->Device;
    IOF_HANDLE *Handle = Request->Handle;
    if (Device->SpareCount < IOF_SPARE_LIMIT) {
        Device->SpareCount++;
        InsertHeadList(&Device->Spares, &Request->Link);
    } else {
        IofFree(Request);
    }
    IofQueueUnlock(Device);
    FltReleaseContext(Handle);
}

_Use_decl_annotations_
VOID IofQueueComplete(IOF_REQUEST *Request, ULONG Transferred) {
    IOF_DEVICE *Device = Request->Device;
    IofQueueLock(Device);
    ioflow_complete(Device->Core, &Request->Core, Transferred, Device->NowNs);
    IofEndAndUnlock(Request);
}

_Use_decl_annotations_
VOID IofRequestAbandon(IOF_REQUEST *Request) {
    IOF_DEVICE *Device = Request->Device;
    IofQueueLock(Device);
    if (Request->Released) {
        ioflow_complete(Device->Core, &Request->Core, 0, Device->NowNs);
    } else {
        (VOID) ioflow_cancel(Device->Core, &Request->Core, Device->NowNs);
    }
    IofEndAndUnlock(Request);
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofRequestBypass(IOF_REQUEST *Request, ioflow_bypass Reason) {
    IofStageCountBypass(Request->Device->Stage, Reason);
    IofRequestAbandon(Request);
    return FLT_PREOP_SUCCESS_NO_CALLBACK;
}

static ioflow_request IofCoreRequest(_In_ const IOF_BINDING *Binding, _In_ const FLT_IO_PARAMETER_BLOCK *Iopb) {
    ioflow_request Core = {.handle = Binding->Core};
    if (Iopb->MajorFunction == IRP_MJ_READ) {
        Core.operation = IOFLOW_READ;
        Core.length = Iopb->Parameters.Read.Length;
        Core.offset = (ULONG64)Iopb->Parameters.Read.ByteOffset.QuadPart;
    } else if (Iopb->MajorFunction == IRP_MJ_WRITE) {
        Core.operation = IOFLOW_WRITE;
        Core.length = Iopb->Parameters.Write.Length;
        Core.offset = (ULONG64)Iopb->Parameters.Write.ByteOffset.QuadPart;
    } else {
        Core.operation = Iopb->MajorFunction == IRP_MJ_CREATE ? IOFLOW_CREATE : IOFLOW_FLUSH;
    }
    return Core;
}

/*
 * The caller of a synchronous request would wait anyway. Here the request keeps its thread's security context and
 * address space, and cannot block a release thread in the file system.
 */
_IRQL_requires_(PASSIVE_LEVEL)
static FLT_PREOP_CALLBACK_STATUS IofWait(_In_ IOF_REQUEST *Request) {
    PFLT_CALLBACK_DATA Data = Request->Data;
    NTSTATUS Status = FltCancellableWaitForSingleObject(&Request->Go, NULL, Data);
    if (Status == STATUS_CANCELLED) {
        IofRequestAbandon(Request);
        return IofCompleteWith(Data, STATUS_CANCELLED);
    }
    /* Nobody has cancelled what a dying thread writes, so that goes down at once. */
    return NT_SUCCESS(Status) ? FLT_PREOP_SUCCESS_WITH_CALLBACK : IofRequestBypass(Request, IOFLOW_BYPASS_CLEANUP);
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofQueueSubmit(IOF_HANDLE *Handle, const IOF_BINDING *Binding, PFLT_CALLBACK_DATA Data,
                                         IOF_REQUEST **Request) {
    IOF_DEVICE *Device = Binding->Device;
    BOOLEAN Waits = (Data->Iopb->MajorFunction == IRP_MJ_CREATE || FltIsOperationSynchronous(Data)) && IofMayIssueIo();
    *Request = NULL;

    IofQueueLock(Device);
    IOF_REQUEST *New = IofTakeSpare(Device);
    if (New == NULL) {
        ioflow_count_bypass(Device->Core, IOFLOW_BYPASS_NO_MEMORY, 1);
        IofQueueUnlock(Device);
        FltReleaseContext(Handle);
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    New->Handle = Handle;
    New->Device = Device;
    New->Data = Data;
    New->Core = IofCoreRequest(Binding, Data->Iopb);
    New->Hold = Waits ? IofWaiting : IofArriving;
    BOOLEAN Passed = ioflow_submit(Device->Core, &New->Core, Device->NowNs);
    New->Released = Passed;
    if (!Passed && Waits) {
        KeInitializeEvent(&New->Go, NotificationEvent, FALSE);
    } else if (!Passed) {
        IofCountPended(Handle, New->Core.operation, 1);
    }
    IofQueueUnlock(Device);

    FLT_PREOP_CALLBACK_STATUS Result = Passed ? FLT_PREOP_SUCCESS_WITH_CALLBACK : Waits ? IofWait(New) : IofPend(New);
    *Request = Result == FLT_PREOP_SUCCESS_WITH_CALLBACK ? New : NULL;
    return Result;
}
