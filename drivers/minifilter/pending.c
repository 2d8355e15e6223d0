/* The Filter Manager's side of a device's queue: asynchronous requests, pended where they can be cancelled. */
#include "device.h"
#include "platform.h"
#include "release.h"
#include "request.h"

#define IOF_STALL_NS (10 * IOF_MILLISECOND_NS)
#define IOF_HELPER_LIMIT 256

static IOF_DEVICE *IofDeviceOf(_In_ PFLT_CALLBACK_DATA_QUEUE Queue) {
    return CONTAINING_RECORD(Queue, IOF_DEVICE, Queue);
}

static IOF_REQUEST *IofRequestOf(_In_ PFLT_CALLBACK_DATA Data) {
    return Data->QueueContext[0];
}

static VOID IofStopCounting(_In_ const IOF_REQUEST *Request) {
    IofCountPended(Request->Handle, Request->Core.operation, -1);
}

_IRQL_requires_max_(DISPATCH_LEVEL)
_IRQL_raises_(DISPATCH_LEVEL)
static VOID FLTAPI IofCbdqAcquire(_Inout_ PFLT_CALLBACK_DATA_QUEUE Queue, _Out_ PKIRQL Irql) {
    IofQueueLock(IofDeviceOf(Queue));
    *Irql = IofDeviceOf(Queue)->LockIrql;
}

_IRQL_requires_(DISPATCH_LEVEL)
static VOID FLTAPI IofCbdqRelease(_Inout_ PFLT_CALLBACK_DATA_QUEUE Queue, _In_ KIRQL Irql) {
    UNREFERENCED_PARAMETER(Irql);
    IofQueueUnlock(IofDeviceOf(Queue));
}

static NTSTATUS FLTAPI IofCbdqInsert(_Inout_ PFLT_CALLBACK_DATA_QUEUE Queue, _In_ PFLT_CALLBACK_DATA Data,
                                     _In_opt_ PVOID Context) {
    UNREFERENCED_PARAMETER(Context);
    IOF_REQUEST *Request = IofRequestOf(Data);
    Request->Hold = IofPended;
    if (Request->Released) {
        InsertTailList(&IofDeviceOf(Queue)->Ready, &Request->Link);
    }
    return STATUS_SUCCESS;
}

/* One that is not ready comes out only because it is cancelled. The core keeps it until IofCbdqCancelled. */
static VOID FLTAPI IofCbdqRemove(_Inout_ PFLT_CALLBACK_DATA_QUEUE Queue, _In_ PFLT_CALLBACK_DATA Data) {
    IOF_REQUEST *Request = IofRequestOf(Data);
    Request->Hold = IofArriving;
    if (Request->Released) {
        IofDeviceOf(Queue)->ProgressNs = IofDeviceOf(Queue)->NowNs;
        (VOID) RemoveEntryList(&Request->Link);
    }
}

/* Only ready requests can be taken. A context asks for those of one of the core's handles. */
static PFLT_CALLBACK_DATA FLTAPI IofCbdqPeek(_In_ PFLT_CALLBACK_DATA_QUEUE Queue, _In_opt_ PFLT_CALLBACK_DATA After,
                                             _In_opt_ PVOID Context) {
    PLIST_ENTRY Ready = &IofDeviceOf(Queue)->Ready;
    for (PLIST_ENTRY Link = (After != NULL ? &IofRequestOf(After)->Link : Ready)->Flink; Link != Ready;
         Link = Link->Flink) {
        const IOF_REQUEST *Request = CONTAINING_RECORD(Link, IOF_REQUEST, Link);
        if (Context == NULL || Context == Request->Core.handle) {
            return Request->Data;
        }
    }
    return NULL;
}

static VOID FLTAPI IofCbdqCancelled(_Inout_ PFLT_CALLBACK_DATA_QUEUE Queue, _Inout_ PFLT_CALLBACK_DATA Data) {
    UNREFERENCED_PARAMETER(Queue);
    IofStopCounting(IofRequestOf(Data));
    IofRequestAbandon(IofRequestOf(Data));
    FltCompletePendedPreOperation(Data, IofCompleteWith(Data, STATUS_CANCELLED), NULL);
}

_Use_decl_annotations_
NTSTATUS IofPendingInitialize(IOF_DEVICE *Device, PFLT_INSTANCE Instance) {
    Device->Instance = Instance;
    return FltCbdqInitialize(Instance, &Device->Queue, IofCbdqInsert, IofCbdqRemove, IofCbdqPeek, IofCbdqAcquire,
                             IofCbdqRelease, IofCbdqCancelled);
}

/* A release thread is in another address space than the caller. A write that has been copied needs no buffer. */
static BOOLEAN IofHasBareBuffer(_In_ const IOF_REQUEST *Request) {
    const FLT_IO_PARAMETER_BLOCK *Iopb = Request->Data->Iopb;
    BOOLEAN Copied = Request->Core.scan != NULL && Request->Core.scan->data != NULL;
    if (Copied || Request->Core.length == 0 || FLT_IS_SYSTEM_BUFFER(Request->Data) ||
        FlagOn(Iopb->MinorFunction, IRP_MN_MDL)) {
        return FALSE;
    }
    return (Iopb->MajorFunction == IRP_MJ_READ ? Iopb->Parameters.Read.MdlAddress
                                               : Iopb->Parameters.Write.MdlAddress) == NULL;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS IofPend(IOF_REQUEST *Request) {
    PFLT_CALLBACK_DATA Data = Request->Data;
    IOF_HANDLE *Handle = Request->Handle;
    /* If the buffer is bad, the file system says so. */
    if (IofHasBareBuffer(Request) && !NT_SUCCESS(FltLockUserBuffer(Data))) {
        IofStopCounting(Request);
        return IofRequestBypass(Request, IOFLOW_BYPASS_NO_MEMORY);
    }
    /* The request may be done before the insertion returns, and the queue must outlive that. */
    FltReferenceContext(Handle);
    Data->QueueContext[0] = Request;
    NTSTATUS Status = FltCbdqInsertIo(&Request->Device->Queue, Data, NULL, NULL);
    FltReleaseContext(Handle);
    if (NT_SUCCESS(Status)) {
        return FLT_PREOP_PENDING;
    }
    IofStopCounting(Request);
    return IofRequestBypass(Request, IOFLOW_BYPASS_DRAINING);
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID IofResume(_Inout_ PFLT_CALLBACK_DATA Data) {
    IOF_REQUEST *Request = IofRequestOf(Data);
    IOF_HANDLE *Handle = Request->Handle;
    ioflow_operation Operation = Request->Core.operation;
    FltReferenceContext(Handle);
    FLT_PREOP_CALLBACK_STATUS Result = IofRequestProceed(Request);
    FltCompletePendedPreOperation(Data, Result, Result == FLT_PREOP_COMPLETE ? NULL : Request);
    IofCountPended(Handle, Operation, -1);
    FltReleaseContext(Handle);
}

_Use_decl_annotations_
VOID IofQueueServe(IOF_DEVICE *Device) {
    PFLT_CALLBACK_DATA Data = FltCbdqRemoveNextIo(&Device->Queue, NULL);
    IofQueueLock(Device);
    Device->ThreadCalled = FALSE;
    Device->ThreadsBelow++;
    IofQueueUnlock(Device);
    if (Data != NULL) {
        IofResume(Data);
    }
    IofQueueLock(Device);
    Device->ThreadsBelow--;
    IofQueueUnlock(Device);
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID FLTAPI IofHelp(_In_ PFLT_GENERIC_WORKITEM Item, _In_ PVOID Instance, _In_opt_ PVOID Context) {
    UNREFERENCED_PARAMETER(Instance);
    IOF_DEVICE *Device = Context;
    PFLT_CALLBACK_DATA Data = NULL;
    while ((Data = FltCbdqRemoveNextIo(&Device->Queue, NULL)) != NULL) {
        IofResume(Data);
    }
    IofQueueLock(Device);
    Device->Helpers--;
    IofQueueUnlock(Device);
    IofDeviceDereference(Device);
    FltFreeGenericWorkItem(Item);
}

/* [device] If this fails, the next stall tries again. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofCallHelper(_Inout_ IOF_DEVICE *Device) {
    PFLT_GENERIC_WORKITEM Item = Device->Helpers < IOF_HELPER_LIMIT ? FltAllocateGenericWorkItem() : NULL;
    if (Item == NULL) {
        return;
    }
    /* The helper drops its reference only after it has had the lock, which is held here. */
    if (NT_SUCCESS(FltQueueGenericWorkItem(Item, Device->Instance, IofHelp, DelayedWorkQueue, Device))) {
        InterlockedIncrement(&Device->References);
        Device->Helpers++;
    } else {
        FltFreeGenericWorkItem(Item);
    }
}

/* File systems do some asynchronous requests in the caller's thread: a write that extends a file, for one. */
_Use_decl_annotations_
ULONG64 IofPendingCallThreads(IOF_DEVICE *Device) {
    if (!Device->ThreadCalled && Device->ThreadsBelow < IOF_THREADS_PER_DEVICE) {
        Device->ThreadCalled = TRUE;
        IofReleaseCall(Device);
    }
    if (Device->NowNs >= Device->ProgressNs + IOF_STALL_NS) {
        Device->ProgressNs = Device->NowNs;
        IofCallHelper(Device);
    }
    return Device->ProgressNs + IOF_STALL_NS;
}

_Use_decl_annotations_
VOID IofQueueReleaseHeld(IOF_BINDING *Binding) {
    IofQueueLock(Binding->Device);
    ioflow_handle_release_held(Binding->Core);
    IofQueueUnlock(Binding->Device);
    PFLT_CALLBACK_DATA Data = NULL;
    while (IofMayIssueIo() && (Data = FltCbdqRemoveNextIo(&Binding->Device->Queue, Binding->Core)) != NULL) {
        IofResume(Data);
    }
}
