#include "transfer.h"

#include "file_scan.h"
#include "handle.h"
#include "platform.h"
#include "queue.h"
#include "stage.h"
#include "volume.h"

/* The issuer of paging or nested IO holds locks that others need, and the slave is who would end the wait. */
_Use_decl_annotations_
BOOLEAN IofMustNotWait(const IOF_STAGE *Stage, PFLT_CALLBACK_DATA Data, ioflow_bypass *Reason) {
    ULONG Slave = (ULONG)ReadAcquire(&Stage->SlaveProcess);
    if (FLT_IS_IRP_OPERATION(Data) && FlagOn(Data->Iopb->IrpFlags, IRP_PAGING_IO)) {
        *Reason = IOFLOW_BYPASS_PAGING;
    } else if (IoGetTopLevelIrp() != NULL) {
        *Reason = IOFLOW_BYPASS_NESTED;
    } else if (Slave != 0 && FltGetRequestorProcessId(Data) == Slave) {
        *Reason = IOFLOW_BYPASS_OWN_IO;
    } else {
        return FALSE;
    }
    return TRUE;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreTransfer(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                                PVOID *CompletionContext) {
    *CompletionContext = NULL;
    IOF_STAGE *Stage = IofStageOf(FltObjects);
    UCHAR Major = Data->Iopb->MajorFunction;
    UCHAR Minor = Major == IRP_MJ_READ || Major == IRP_MJ_WRITE ? Data->Iopb->MinorFunction : 0;
    /* IRP_MN_COMPLETE only hands back the MDL of a request that has been charged. */
    if (FltObjects->FileObject == NULL || FlagOn(Minor, IRP_MN_COMPLETE)) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    if (KeGetCurrentIrql() > APC_LEVEL || FlagOn(Minor, IRP_MN_DPC)) {
        IofStageCountBypass(Stage, IOFLOW_BYPASS_IRQL);
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    IOF_BINDING *Binding = NULL;
    IOF_HANDLE *Handle = IofHandleOfRequest(FltObjects, Data, &Binding);
    if (Handle == NULL) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    ioflow_bypass Reason;
    if (IofMustNotWait(Stage, Data, &Reason)) {
        IofStageCountBypass(Stage, Reason);
        FltReleaseContext(Handle);
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    BOOLEAN Scans = Handle->ScanPutOff && Major == IRP_MJ_READ && FLT_IS_IRP_OPERATION(Data) && IofMayIssueIo();
    NTSTATUS Refusal = Scans ? IofScanAtOpen(Handle, FltObjects->FileObject) : ReadAcquire(&Handle->Refusal);
    if (!NT_SUCCESS(Refusal) && FLT_IS_IRP_OPERATION(Data)) {
        FltReleaseContext(Handle);
        return IofCompleteWith(Data, Refusal);
    }
    /* Fast IO cannot be pended, and would be charged twice if the file system turned it down. It comes again as an IRP.
     */
    if (!FLT_IS_IRP_OPERATION(Data)) {
        FltReleaseContext(Handle);
        return FLT_PREOP_DISALLOW_FASTIO;
    }
    return IofQueueSubmit(Handle, Binding, Data, (IOF_REQUEST **)CompletionContext);
}

_Use_decl_annotations_
FLT_POSTOP_CALLBACK_STATUS FLTAPI IofPostTransfer(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                                  PVOID CompletionContext, FLT_POST_OPERATION_FLAGS Flags) {
    UNREFERENCED_PARAMETER(FltObjects);
    /* A draining request is still below, and has no result yet. */
    BOOLEAN Done = !FlagOn(Flags, FLTFL_POST_OPERATION_DRAINING) && NT_SUCCESS(Data->IoStatus.Status);
    IofQueueComplete(CompletionContext, Done ? (ULONG)Data->IoStatus.Information : 0);
    return FLT_POSTOP_FINISHED_PROCESSING;
}
