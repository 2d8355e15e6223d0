#include "create.h"

#include "binding.h"
#include "file_scan.h"
#include "handle.h"
#include "opener.h"
#include "path.h"
#include "platform.h"
#include "queue.h"
#include "transfer.h"
#include "volume.h"

/* Should a driver read through a handle that has no such access, it is adopted then. */
static BOOLEAN IofOpensData(_In_ const FLT_IO_PARAMETER_BLOCK *Iopb) {
    const ACCESS_MASK Data = FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_EXECUTE | MAXIMUM_ALLOWED;
    return FlagOn(Iopb->Parameters.Create.SecurityContext->DesiredAccess, Data) &&
           !FlagOn(Iopb->Parameters.Create.Options, FILE_DIRECTORY_FILE) &&
           !FlagOn(Iopb->OperationFlags, SL_OPEN_PAGING_FILE | SL_OPEN_TARGET_DIRECTORY);
}

/*
 * A create that a rule names waits for its turn, under a handle made for the purpose. It leaves the window as it goes
 * down, because it may wait there for an oplock. Returns FALSE if it was cancelled.
 */
_IRQL_requires_(PASSIVE_LEVEL)
static BOOLEAN IofChargeCreate(_Inout_ PFLT_CALLBACK_DATA Data, _In_ PCFLT_RELATED_OBJECTS FltObjects) {
    IOF_HANDLE *Handle = IofHandleAllocate(FltObjects);
    if (Handle == NULL) {
        return TRUE;
    }
    CHAR Unused[IOF_SID_CHARS] = "";
    IofOpenerOfCreate(Data, &Handle->Opener);
    if (NT_SUCCESS(IofPathOfFile(Handle->Volume, Data, FltObjects->FileObject, &Handle->Path))) {
        (VOID) IofBindingPlace(Handle, IofPlaceBeforeCreate, Unused);
    }
    IOF_BINDING *Binding = ReadPointerAcquire(&Handle->Binding);
    if (Binding == NULL) {
        FltReleaseContext(Handle);
        return TRUE;
    }
    IOF_REQUEST *Request = NULL;
    FLT_PREOP_CALLBACK_STATUS Result = IofQueueSubmit(Handle, Binding, Data, &Request);
    if (Request != NULL) {
        IofQueueComplete(Request, 0);
    }
    return Result != FLT_PREOP_COMPLETE;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreCreate(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                              PVOID *CompletionContext) {
    *CompletionContext = NULL;
    if (FltObjects->FileObject == NULL || !IofOpensData(Data->Iopb)) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    IOF_STAGE *Stage = IofStageOf(FltObjects);
    ioflow_bypass Reason;
    BOOLEAN Charged = ReadAcquire(&Stage->RulesCreates) && IofMayIssueIo() && !IofMustNotWait(Stage, Data, &Reason) &&
                      !IofIsCsvDownLevelOpen(Data);
    return !Charged || IofChargeCreate(Data, FltObjects) ? FLT_PREOP_SUCCESS_WITH_CALLBACK : FLT_PREOP_COMPLETE;
}

/* Only a scan, here or at the server, can fail the create. A file that gets no context is adopted at its first request.
 */
_Use_decl_annotations_
FLT_POSTOP_CALLBACK_STATUS FLTAPI IofPostCreate(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                                PVOID CompletionContext, FLT_POST_OPERATION_FLAGS Flags) {
    UNREFERENCED_PARAMETER(CompletionContext);
    if (FlagOn(Flags, FLTFL_POST_OPERATION_DRAINING) || !NT_SUCCESS(Data->IoStatus.Status) ||
        Data->IoStatus.Status == STATUS_REPARSE || KeGetCurrentIrql() != PASSIVE_LEVEL) {
        return FLT_POSTOP_FINISHED_PROCESSING;
    }
    IOF_HANDLE *Handle = IofHandleAllocate(FltObjects);
    if (Handle == NULL) {
        return FLT_POSTOP_FINISHED_PROCESSING;
    }
    if (IofIsCsvDownLevelOpen(Data)) {
        Handle->Described = TRUE;
    } else {
        IofOpenerOfCreate(Data, &Handle->Opener);
    }
    Handle->WriteOnly = !FlagOn(Data->Iopb->Parameters.Create.SecurityContext->DesiredAccess,
                                FILE_READ_DATA | FILE_EXECUTE | MAXIMUM_ALLOWED);
    NTSTATUS Status = STATUS_SUCCESS;
    if (IofMayIssueIo()) {
        ioflow_bypass Reason;
        IofHandleResolve(Handle, Data, FltObjects->FileObject);
        Status = ReadAcquire(&Handle->Refusal);
        /* A read would wait for the oplock's holder, who may be this caller. */
        Handle->ScanPutOff = Data->IoStatus.Status == STATUS_OPLOCK_BREAK_IN_PROGRESS;
        if (NT_SUCCESS(Status) && !Handle->ScanPutOff && !IofMustNotWait(Handle->Volume->Stage, Data, &Reason)) {
            Status = IofScanAtOpen(Handle, FltObjects->FileObject);
        }
    }
    if (NT_SUCCESS(Status)) {
        (VOID) FltSetStreamHandleContext(FltObjects->Instance, FltObjects->FileObject, FLT_SET_CONTEXT_KEEP_IF_EXISTS,
                                         Handle, NULL);
    } else {
        FltCancelFileOpen(FltObjects->Instance, FltObjects->FileObject);
        (VOID) IofCompleteWith(Data, Status);
    }
    FltReleaseContext(Handle);
    return FLT_POSTOP_FINISHED_PROCESSING;
}

/* A file system fails a write that reaches it after the cleanup, so whatever the handle has pended goes down first. */
_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreCleanup(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                               PVOID *CompletionContext) {
    UNREFERENCED_PARAMETER(Data);
    *CompletionContext = NULL;
    IOF_HANDLE *Handle = NULL;
    if (!NT_SUCCESS(FltGetStreamHandleContext(FltObjects->Instance, FltObjects->FileObject, (PFLT_CONTEXT *)&Handle))) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    (VOID) InterlockedExchange(&Handle->CleanedUp, TRUE);
    ULONG64 StartNs = IofNowNs();
    if (ReadAcquire(&Handle->Pended) != 0) {
        /* What is left after a round, a release thread is sending down at this moment. */
        do {
            for (IOF_BINDING *Binding = ReadPointerAcquire(&Handle->Bindings); Binding != NULL;
                 Binding = Binding->Earlier) {
                IofQueueReleaseHeld(Binding);
            }
        } while (IofPauseWhile(&Handle->Pended, StartNs));
    }
    /* A refresh may be querying the file's name, which is not safe once the cleanup has gone down. */
    while (IofPauseWhile(&Handle->Refreshing, StartNs)) {
    }
    if (IofMayIssueIo()) {
        IofScanAtClose(Handle, FltObjects->FileObject);
    }
    FltReleaseContext(Handle);
    return FLT_PREOP_SUCCESS_NO_CALLBACK;
}
