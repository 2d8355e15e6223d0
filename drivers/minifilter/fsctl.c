/*
 * An offloaded copy has the storage move data that no stage sees. Under a ceiling or a route it is refused as
 * unsupported, and Windows then copies with reads and writes. Whatever else moves or changes data by control code
 * passes, and is counted.
 */
#include "fsctl.h"

#include "handle.h"
#include "platform.h"
#include "queue.h"
#include "stage.h"
#include "tag.h"

/* No header has these: MS-SMB2 section 2.2.31, and the page on IOCTL_COPYCHUNK. */
#define IOF_SRV_REQUEST_RESUME_KEY 0x140078UL
#define IOF_SRV_COPYCHUNK 0x1440f2UL
#define IOF_SRV_COPYCHUNK_WRITE 0x1480f2UL
#define IOF_IOCTL_COPYCHUNK 0x144418UL

typedef struct IOF_CONTROL_RULE {
    ULONG Code;
    ioflow_operation Operation;
    NTSTATUS Refusal; /* STATUS_SUCCESS for a code that moves no data, and is never refused. */
} IOF_CONTROL_RULE;

static const IOF_CONTROL_RULE IofControlRules[] = {
    {FSCTL_OFFLOAD_READ, IOFLOW_READ, STATUS_OFFLOAD_READ_FILE_NOT_SUPPORTED},
    {FSCTL_OFFLOAD_WRITE, IOFLOW_WRITE, STATUS_OFFLOAD_WRITE_FILE_NOT_SUPPORTED},
    {IOF_SRV_REQUEST_RESUME_KEY, IOFLOW_READ, STATUS_NOT_SUPPORTED},
    {IOF_SRV_COPYCHUNK, IOFLOW_WRITE, STATUS_NOT_SUPPORTED},
    {IOF_SRV_COPYCHUNK_WRITE, IOFLOW_WRITE, STATUS_NOT_SUPPORTED},
    {IOF_IOCTL_COPYCHUNK, IOFLOW_WRITE, STATUS_NOT_SUPPORTED},
    {FSCTL_DUPLICATE_EXTENTS_TO_FILE, IOFLOW_WRITE, STATUS_SUCCESS},
    {FSCTL_DUPLICATE_EXTENTS_TO_FILE_EX, IOFLOW_WRITE, STATUS_SUCCESS},
    {FSCTL_SET_ZERO_DATA, IOFLOW_WRITE, STATUS_SUCCESS},
    {FSCTL_FILE_LEVEL_TRIM, IOFLOW_WRITE, STATUS_SUCCESS}};

_IRQL_requires_max_(APC_LEVEL)
static FLT_PREOP_CALLBACK_STATUS IofApplyRule(_Inout_ PFLT_CALLBACK_DATA Data, _In_ PCFLT_RELATED_OBJECTS FltObjects,
                                              _In_ const IOF_CONTROL_RULE *Rule) {
    IOF_BINDING *Binding = NULL;
    IOF_HANDLE *Handle = IofHandleOfRequest(FltObjects, Data, &Binding);
    if (Handle == NULL) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    BOOLEAN MovesData = !NT_SUCCESS(Rule->Refusal);
    IofQueueLock(Binding->Device);
    BOOLEAN Refused = MovesData && (ioflow_handle_has_ceiling(Binding->Core, Rule->Operation) ||
                                    ioflow_handle_is_routed(Binding->Core, Rule->Operation));
    IofQueueUnlock(Binding->Device);
    if (!Refused) {
        IofStageCountBypass(Binding->Device->Stage, MovesData ? IOFLOW_BYPASS_OFFLOAD : IOFLOW_BYPASS_NO_DATA);
    }
    FltReleaseContext(Handle);
    return Refused ? IofCompleteWith(Data, Rule->Refusal) : FLT_PREOP_SUCCESS_NO_CALLBACK;
}

_Use_decl_annotations_
FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreControl(PFLT_CALLBACK_DATA Data, PCFLT_RELATED_OBJECTS FltObjects,
                                               PVOID *CompletionContext) {
    *CompletionContext = NULL;
    const FLT_IO_PARAMETER_BLOCK *Iopb = Data->Iopb;
    BOOLEAN IsFsctl = Iopb->MajorFunction == IRP_MJ_FILE_SYSTEM_CONTROL;
    if (FltObjects->FileObject == NULL || KeGetCurrentIrql() > APC_LEVEL ||
        (IsFsctl && Iopb->MinorFunction != IRP_MN_USER_FS_REQUEST && Iopb->MinorFunction != IRP_MN_KERNEL_CALL)) {
        return FLT_PREOP_SUCCESS_NO_CALLBACK;
    }
    ULONG Code = IsFsctl ? Iopb->Parameters.FileSystemControl.Common.FsControlCode
                         : Iopb->Parameters.DeviceIoControl.Common.IoControlCode;
    if (Code == IOF_FSCTL_TAG) {
        return IofCompleteWith(Data, IsFsctl ? IofTagReceive(FltObjects, Data) : STATUS_ACCESS_DENIED);
    }
    for (SIZE_T Index = 0; Index < RTL_NUMBER_OF(IofControlRules); Index++) {
        if (IofControlRules[Index].Code == Code) {
            return IofApplyRule(Data, FltObjects, &IofControlRules[Index]);
        }
    }
    return FLT_PREOP_SUCCESS_NO_CALLBACK;
}
