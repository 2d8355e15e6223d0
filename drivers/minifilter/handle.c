#include "handle.h"

#include "binding.h"
#include "opener.h"
#include "path.h"
#include "platform.h"
#include "stage.h"
#include "tag.h"
#include "trace.h"
#include "volume.h"

#define IOF_RETRY_NS IOF_SECOND_NS
/* A transparent reconnect opens the file anew at the server, with no create here and so no tag. */
#define IOF_RETAG_NS (30 * IOF_SECOND_NS)

_Use_decl_annotations_
IOF_HANDLE *IofHandleAllocate(PCFLT_RELATED_OBJECTS FltObjects) {
    IOF_VOLUME *Volume = NULL;
    IOF_HANDLE *Handle = NULL;
    if (!NT_SUCCESS(FltGetInstanceContext(FltObjects->Instance, (PFLT_CONTEXT *)&Volume))) {
        return NULL;
    }
    if (!NT_SUCCESS(FltAllocateContext(FltObjects->Filter, FLT_STREAMHANDLE_CONTEXT, sizeof *Handle, NonPagedPoolNx,
                                       (PFLT_CONTEXT *)&Handle))) {
        FltReleaseContext(Volume);
        return NULL;
    }
    RtlZeroMemory(Handle, sizeof *Handle);
    Handle->Volume = Volume;
    Handle->FileKey = (ULONG_PTR)FltObjects->FileObject->FsContext;
    return Handle;
}

_Use_decl_annotations_
VOID FLTAPI IofHandleCleanup(PFLT_CONTEXT Context, FLT_CONTEXT_TYPE ContextType) {
    UNREFERENCED_PARAMETER(ContextType);
    IOF_HANDLE *Handle = Context;
    IofBindingsFree(Handle);
    IofPathFree(&Handle->Path);
    FltReleaseContext(Handle->Volume);
}

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofDescribe(_Inout_ IOF_HANDLE *Handle, _In_opt_ PFLT_CALLBACK_DATA Data, _In_ PFILE_OBJECT File) {
    BOOLEAN Governable = !FlagOn(File->Flags, FO_NAMED_PIPE | FO_MAILSLOT | FO_VOLUME_OPEN);
    NTSTATUS Status = STATUS_SUCCESS;
    if (Governable && Handle->Volume->Stage->Host.role == IOFLOW_ROLE_CLIENT) {
        Status = IofIsOnSmb(File, &Governable);
    }
    if (Governable) {
        Status = IofPathOfFile(Handle->Volume, Data, File, &Handle->Path);
    }
    WriteRelease(&Handle->Described, NT_SUCCESS(Status));
    return Status;
}

_Use_decl_annotations_
VOID IofHandleResolve(IOF_HANDLE *Handle, PFLT_CALLBACK_DATA Data, PFILE_OBJECT File) {
    CHAR Tag[IOF_SID_CHARS] = "";
    NTSTATUS Status = ReadAcquire(&Handle->Described) ? STATUS_SUCCESS : IofDescribe(Handle, Data, File);
    if (NT_SUCCESS(Status)) {
        Status = IofBindingPlace(Handle, IofPlaceOpenFile, Tag);
    }
    if (!NT_SUCCESS(Status)) {
        IofTrace(IofWarning, "Unresolved", Status, Handle->Path.opened, IofText(Handle->Opener.Account));
        WriteRelease64(&Handle->RefreshAtNs, (LONG64)(IofNowNs() + IOF_RETRY_NS));
    } else if (Tag[0] != '\0' && !ReadAcquire(&Handle->CleanedUp)) {
        IofTagSend(Handle, File, Tag, Data != NULL);
        WriteRelease64(&Handle->RefreshAtNs, (LONG64)(IofNowNs() + IOF_RETAG_NS));
    } else {
        WriteRelease64(&Handle->RefreshAtNs, MAXLONGLONG);
    }
    WriteRelease(&Handle->Failed, !NT_SUCCESS(Status));
}

/* Drops what a refresh holds. The file may be closed, and the context freed, by the time that this returns. */
_IRQL_requires_max_(APC_LEVEL)
static VOID IofEndRefresh(_Inout_ IOF_HANDLE *Handle, _In_ PFLT_GENERIC_WORKITEM Item) {
    PFILE_OBJECT File = Handle->RefreshFile;
    PEPROCESS Process = Handle->RefreshProcess;
    WriteRelease(&Handle->Refreshing, FALSE);
    if (Process != NULL) {
        ObDereferenceObject(Process);
    }
    ObDereferenceObject(File);
    FltReleaseContext(Handle);
    FltFreeGenericWorkItem(Item);
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID FLTAPI IofRefresh(_In_ PFLT_GENERIC_WORKITEM Item, _In_ PVOID Instance, _In_opt_ PVOID Context) {
    UNREFERENCED_PARAMETER(Instance);
    IOF_HANDLE *Handle = Context;
    /* After cleanup a file's name can no longer be queried safely. */
    if (ReadAcquire(&Handle->Described)) {
        IofHandleResolve(Handle, NULL, Handle->RefreshFile);
    } else if (!ReadAcquire(&Handle->CleanedUp) && !FlagOn(Handle->RefreshFile->Flags, FO_CLEANUP_COMPLETE)) {
        if (Handle->Opener.Late) {
            IofOpenerOfProcess(Handle->RefreshProcess, &Handle->Opener);
        }
        IofHandleResolve(Handle, NULL, Handle->RefreshFile);
    } else {
        WriteRelease(&Handle->Failed, TRUE);
        WriteRelease64(&Handle->RefreshAtNs, MAXLONGLONG);
    }
    IofEndRefresh(Handle, Item);
}

/* If this fails, the next request tries again. */
_IRQL_requires_max_(APC_LEVEL)
static VOID IofStartRefresh(_Inout_ IOF_HANDLE *Handle, _In_ PCFLT_RELATED_OBJECTS FltObjects,
                            _In_ PFLT_CALLBACK_DATA Data) {
    if (InterlockedExchange(&Handle->Refreshing, TRUE)) {
        return;
    }
    PFLT_GENERIC_WORKITEM Item = FltAllocateGenericWorkItem();
    if (Item == NULL) {
        WriteRelease(&Handle->Refreshing, FALSE);
        return;
    }
    FltReferenceContext(Handle);
    Handle->RefreshFile = FltObjects->FileObject;
    ObReferenceObject(Handle->RefreshFile);
    Handle->RefreshProcess = FltGetRequestorProcess(Data);
    if (Handle->RefreshProcess != NULL) {
        ObReferenceObject(Handle->RefreshProcess);
    }
    if (!NT_SUCCESS(FltQueueGenericWorkItem(Item, FltObjects->Instance, IofRefresh, DelayedWorkQueue, Handle))) {
        IofEndRefresh(Handle, Item);
    }
}

/* For a file that was open before the driver attached. Of two threads that try, one gets the other's context. */
_IRQL_requires_max_(APC_LEVEL)
static IOF_HANDLE *IofAdopt(_In_ PCFLT_RELATED_OBJECTS FltObjects) {
    IOF_HANDLE *Handle = IofHandleAllocate(FltObjects);
    IOF_HANDLE *Other = NULL;
    if (Handle == NULL) {
        return NULL;
    }
    Handle->Opener.Late = TRUE;
    if (NT_SUCCESS(FltSetStreamHandleContext(FltObjects->Instance, FltObjects->FileObject,
                                             FLT_SET_CONTEXT_KEEP_IF_EXISTS, Handle, (PFLT_CONTEXT *)&Other))) {
        return Handle;
    }
    FltReleaseContext(Handle);
    return Other;
}

_Use_decl_annotations_
VOID IofHandleNoteOrigin(IOF_HANDLE *Handle, PFILE_OBJECT File) {
    if (!Handle->Opener.Remote && !ReadAcquire(&Handle->MarkedRemote) && IoIsFileOriginRemote(File)) {
        WriteRelease(&Handle->MarkedRemote, TRUE);
        WriteRelease(&Handle->Generation, 0);
    }
}

_Use_decl_annotations_
IOF_HANDLE *IofHandleOfRequest(PCFLT_RELATED_OBJECTS FltObjects, PFLT_CALLBACK_DATA Data, IOF_BINDING **Binding) {
    IOF_STAGE *Stage = IofStageOf(FltObjects);
    /* Memory may be what paging IO is waiting for, so it starts nothing here. */
    BOOLEAN Paging = FLT_IS_IRP_OPERATION(Data) && FlagOn(Data->Iopb->IrpFlags, IRP_PAGING_IO);
    IOF_HANDLE *Handle = NULL;
    NTSTATUS Status = FltGetStreamHandleContext(FltObjects->Instance, FltObjects->FileObject, (PFLT_CONTEXT *)&Handle);
    if (Status == STATUS_NOT_FOUND && !Paging) {
        Handle = IofAdopt(FltObjects);
        if (Handle == NULL) {
            IofStageCountBypass(Stage, IOFLOW_BYPASS_NO_MEMORY);
        }
    } else if (Status == STATUS_NOT_FOUND && Stage == &IofDriver.Client) {
        IofStageCountBypass(Stage, IOFLOW_BYPASS_PAGING);
    }
    if (Handle == NULL) {
        return NULL;
    }
    IofHandleNoteOrigin(Handle, FltObjects->FileObject);
    BOOLEAN Failed = ReadAcquire(&Handle->Failed) != FALSE;
    BOOLEAN Stale = ReadAcquire(&Handle->Generation) != ReadAcquire(&Stage->Generation);
    LONG64 RefreshAtNs = ReadAcquire64(&Handle->RefreshAtNs);
    if (!Paging && ((Stale && !Failed) || (RefreshAtNs != MAXLONGLONG && (LONG64)IofNowNs() >= RefreshAtNs))) {
        IofStartRefresh(Handle, FltObjects, Data);
    }
    *Binding = ReadPointerAcquire(&Handle->Binding);
    if (*Binding != NULL) {
        return Handle;
    }
    if (!Paging && (Stale || Failed)) {
        IofStageCountBypass(Stage, IOFLOW_BYPASS_UNRESOLVED);
    }
    FltReleaseContext(Handle);
    return NULL;
}
