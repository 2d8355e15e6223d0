/* The core's side of a device's queue: the lock, the timer, and requests in and out. */
#include "platform.h"

#include "gather.h"
#include "request.h"
#include "stage.h"

#define IOF_SPARE_LIMIT 512

_Use_decl_annotations_
VOID IofQueueLock(IOF_DEVICE *Device) {
    /* Reading the clock takes as long as the core does, so it is done outside the lock. */
    ULONG64 NowNs = IofNowNs();
    KIRQL Irql;
    KeAcquireSpinLock(&Device->Lock, &Irql);
    Device->LockIrql = Irql;
    Device->NowNs = NowNs > Device->NowNs ? NowNs : Device->NowNs;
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
    IofWakeBy(Device->Timer, &Device->TimerDueNs, WakeNs);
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
    IofScanRelease(Request->Core.scan);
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
FLT_PREOP_CALLBACK_STATUS IofRequestProceed(IOF_REQUEST *Request) {
    PFLT_CALLBACK_DATA Data = Request->Data;
    NTSTATUS Status = IofStatusOfVerdict(Request->Core.verdict);
    if (!NT_SUCCESS(Status)) {
        IofQueueComplete(Request, 0);
        return IofCompleteWith(Data, Status);
    }
    if (Request->Core.scan != NULL) {
        IofScanSwapBuffer(Request->Core.scan, Data);
    }
    return FLT_PREOP_SUCCESS_WITH_CALLBACK;
}

/* A routed write gets here with its verdict: it could not be copied, or its device is draining. */
_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofRequestBypass(IOF_REQUEST *Request, ioflow_bypass Reason) {
    IofQueueLock(Request->Device);
    BOOLEAN Judged = Request->Core.scan != NULL && Request->Released;
    IofQueueUnlock(Request->Device);
    if (Judged) {
        return IofRequestProceed(Request);
    }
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
    /* Nobody has cancelled what a dying thread writes, so that goes down at once, or as soon as it has been scanned. */
    if (!NT_SUCCESS(Status) && Request->Core.scan == NULL) {
        return IofRequestBypass(Request, IOFLOW_BYPASS_CLEANUP);
    }
    if (!NT_SUCCESS(Status)) {
        (VOID) KeWaitForSingleObject(&Request->Go, Executive, KernelMode, FALSE, NULL);
    }
    return IofRequestProceed(Request);
}

/* [device] NULL when out of memory. Otherwise it has taken over a reference on the handle, and the scan. */
_IRQL_requires_(DISPATCH_LEVEL)
static IOF_REQUEST *IofEnter(_In_ IOF_HANDLE *Handle, _Inout_ IOF_DEVICE *Device, _In_ const ioflow_request *Core,
                             _In_ BOOLEAN Waits) {
    IOF_REQUEST *New = IofTakeSpare(Device);
    if (New == NULL) {
        return NULL;
    }
    New->Handle = Handle;
    New->Device = Device;
    New->Core = *Core;
    New->Hold = Waits ? IofWaiting : IofArriving;
    New->Released = ioflow_submit(Device->Core, &New->Core, Device->NowNs);
    if (!New->Released && Waits) {
        KeInitializeEvent(&New->Go, NotificationEvent, FALSE);
    } else if (!New->Released) {
        IofCountPended(Handle, New->Core.operation, 1);
    }
    return New;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofQueueSubmit(IOF_HANDLE *Handle, IOF_BINDING *Binding, PFLT_CALLBACK_DATA Data,
                                         IOF_REQUEST **Request) {
    IOF_DEVICE *Device = Binding->Device;
    PFILE_OBJECT File = Data->Iopb->TargetFileObject;
    BOOLEAN Waits = (Data->Iopb->MajorFunction == IRP_MJ_CREATE || FltIsOperationSynchronous(Data)) && IofMayIssueIo();
    ioflow_request Core = IofCoreRequest(Binding, Data->Iopb);
    IOF_SCAN *Scan = NULL;
    *Request = NULL;

    IofQueueLock(Device);
    BOOLEAN Routed =
        Core.operation == IOFLOW_WRITE && Core.length != 0 && ioflow_handle_is_routed(Binding->Core, IOFLOW_WRITE);
    if (Routed) {
        IofQueueUnlock(Device);
        WriteRelease(&Handle->Written, TRUE);
        Scan = IofScanOfWrite(Data);
        Core.scan = Scan != NULL ? &Scan->Core : NULL;
        IofQueueLock(Device);
    }
    IOF_REQUEST *New = !Routed || Scan != NULL ? IofEnter(Handle, Device, &Core, Waits) : NULL;
    if (New == NULL) {
        ioflow_count_bypass(Device->Core, IOFLOW_BYPASS_NO_MEMORY, Routed ? 0 : 1);
        IofQueueUnlock(Device);
        IofScanRelease(Core.scan);
        FltReleaseContext(Handle);
        return Routed ? IofCompleteWith(Data, STATUS_INSUFFICIENT_RESOURCES) : FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    New->Data = Data;
    BOOLEAN Passed = New->Released;
    BOOLEAN Gathers = Scan != NULL && IofGatherBegin(Handle, Binding, File, Scan, Waits);
    IofQueueUnlock(Device);

    if (Gathers) {
        IofGather(Handle, Device, File, Scan);
    }
    FLT_PREOP_CALLBACK_STATUS Result = Passed ? IofRequestProceed(New) : Waits ? IofWait(New) : IofPend(New);
    *Request = Result == FLT_PREOP_SUCCESS_WITH_CALLBACK ? New : NULL;
    return Result;
}

_Use_decl_annotations_
NTSTATUS IofQueueScan(IOF_HANDLE *Handle, const IOF_BINDING *Binding, ioflow_scan *Scan) {
    const ioflow_request Core = {.handle = Binding->Core, .operation = IOFLOW_SCAN, .scan = Scan};
    IofQueueLock(Binding->Device);
    IOF_REQUEST *Request = IofEnter(Handle, Binding->Device, &Core, TRUE);
    BOOLEAN Held = Request != NULL && !Request->Released;
    IofQueueUnlock(Binding->Device);
    if (Request == NULL) {
        IofScanRelease(Scan);
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    FltReferenceContext(Handle);
    if (Held) {
        (VOID) KeWaitForSingleObject(&Request->Go, Executive, KernelMode, FALSE, NULL);
    }
    NTSTATUS Status = IofStatusOfVerdict(Request->Core.verdict);
    IofQueueComplete(Request, 0);
    return Status;
}
