#include "tag.h"

#include "binding.h"
#include "file_scan.h"
#include "handle.h"
#include "platform.h"
#include "scan.h"
#include "trace.h"
#include "volume.h"

/* The server's answer when its scanner has not judged the file. */
#define IOF_TAG_UNSCANNED STATUS_CONTENT_BLOCKED

_Use_decl_annotations_
VOID IofTagSend(IOF_HANDLE *Handle, PFILE_OBJECT File, const CHAR *Sid, BOOLEAN AtCreate) {
    IOF_TAG Tag = {IOF_TAG_VERSION, ""};
    RtlCopyMemory(Tag.Sid, Sid, strlen(Sid));
    NTSTATUS Status = FltFsControlFile(Handle->Volume->Instance, File, IOF_FSCTL_TAG, &Tag, sizeof Tag, NULL, 0, NULL);
    IofTrace(NT_SUCCESS(Status) ? IofVerbose : IofWarning, "TagSent", Status, Handle->Path.opened, IofText(Sid));
    if (Status == STATUS_VIRUS_INFECTED) {
        WriteRelease(&Handle->Refusal, Status);
    } else if (Status == IOF_TAG_UNSCANNED && AtCreate) {
        WriteRelease(&Handle->Refusal, IofStatusOfVerdict(IOFLOW_UNSCANNED));
    }
}

/* Empty unless the tag holds something like a SID. */
static ioflow_text IofSidOfTag(_In_ const FLT_PARAMETERS *Parameters) {
    const IOF_TAG *Tag = Parameters->FileSystemControl.Buffered.SystemBuffer;
    if (Tag == NULL || Parameters->FileSystemControl.Buffered.InputBufferLength < sizeof *Tag ||
        Tag->Version < IOF_TAG_VERSION || Tag->Sid[0] != 'S' || Tag->Sid[IOF_SID_CHARS - 1] != '\0') {
        return IofText("");
    }
    const CHAR *Next = Tag->Sid + 1;
    while (*Next == '-' || (*Next >= '0' && *Next <= '9')) {
        Next++;
    }
    return IofText(*Next == '\0' ? Tag->Sid : "");
}

_Use_decl_annotations_
NTSTATUS IofTagReceive(PCFLT_RELATED_OBJECTS FltObjects, PFLT_CALLBACK_DATA Data) {
    /* The client stage's own tags start below it. One from above is a program's, and would pass for the host's. */
    IOF_HANDLE *Handle = NULL;
    if (IofStageOf(FltObjects)->Host.role != IOFLOW_ROLE_SERVER ||
        !NT_SUCCESS(FltGetStreamHandleContext(FltObjects->Instance, FltObjects->FileObject, (PFLT_CONTEXT *)&Handle))) {
        return STATUS_ACCESS_DENIED;
    }
    IofHandleNoteOrigin(Handle, FltObjects->FileObject);
    ioflow_text Sid = IofSidOfTag(&Data->Iopb->Parameters);
    NTSTATUS Status = STATUS_ACCESS_DENIED;
    if (ReadAcquire(&Handle->Described)) {
        Status = Sid.length != 0 ? IofBindingSetTag(Handle, Sid) : STATUS_INVALID_PARAMETER;
        CHAR Unused[IOF_SID_CHARS] = "";
        if (NT_SUCCESS(Status)) {
            Status = IofBindingPlace(Handle, IofPlaceOpenFile, Unused);
        }
        IofTrace(NT_SUCCESS(Status) ? IofVerbose : IofWarning, "TagReceived", Status, Handle->Path.opened,
                 IofText(Handle->Opener.Account));
        if (NT_SUCCESS(Status) && IofMayIssueIo()) {
            Status = IofScanAtOpen(Handle, FltObjects->FileObject);
            Status = NT_SUCCESS(Status) || Status == STATUS_VIRUS_INFECTED ? Status : IOF_TAG_UNSCANNED;
        }
    }
    FltReleaseContext(Handle);
    return Status;
}
