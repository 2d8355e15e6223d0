#include "file_scan.h"

#include "contents.h"
#include "platform.h"
#include "queue.h"
#include "scan.h"
#include "trace.h"

/* NULL unless the handle is routed. */
_IRQL_requires_max_(APC_LEVEL)
static const IOF_BINDING *IofRoutedBinding(_In_ IOF_HANDLE *Handle, _In_ ioflow_operation Operation) {
    const IOF_BINDING *Binding = ReadPointerAcquire(&Handle->Binding);
    if (Binding == NULL) {
        return NULL;
    }
    IofQueueLock(Binding->Device);
    bool Routed = ioflow_handle_is_routed(Binding->Core, Operation);
    IofQueueUnlock(Binding->Device);
    return Routed ? Binding : NULL;
}

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofScanFile(_Inout_ IOF_HANDLE *Handle, _In_ const IOF_BINDING *Binding, _In_ PFILE_OBJECT File,
                            _In_ ioflow_occasion Occasion) {
    LONGLONG Size = IofSizeOfFile(Handle, File);
    if (Size == 0 || Size > IOFLOW_SCAN_FILE_LIMIT) {
        return STATUS_SUCCESS;
    }
    IOF_SCAN *Scan = IofScanCreate(Occasion, Size > 0 ? (ULONG)Size : 0);
    if (Scan == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    ULONG Read = 0;
    if (Scan->Copy != NULL &&
        NT_SUCCESS(IofReadPages(Handle, File, 0, Scan->Copy, (ULONG)Scan->ReservedBytes, &Read))) {
        Scan->Core.data = Scan->Copy;
        Scan->Core.length = Read;
    }
    NTSTATUS Status = IofQueueScan(Handle, Binding, &Scan->Core);
    if (!NT_SUCCESS(Status)) {
        IofTrace(IofWarning, "ScanDenied", Status, Handle->Path.opened, IofText(Handle->Opener.Account));
    }
    return Status;
}

/* An open that cannot read gets nothing from the file, and may be there to replace it. */
_Use_decl_annotations_
NTSTATUS IofScanAtOpen(IOF_HANDLE *Handle, PFILE_OBJECT File) {
    const IOF_BINDING *Binding = Handle->WriteOnly ? NULL : IofRoutedBinding(Handle, IOFLOW_READ);
    if (Binding == NULL || ReadAcquire(&Handle->OpenScanned)) {
        return ReadAcquire(&Handle->Refusal);
    }
    /* What was not judged is tried again, so that a scanner's outage does not outlast it. */
    NTSTATUS Status = IofScanFile(Handle, Binding, File, IOFLOW_ON_OPEN);
    if (Status == STATUS_VIRUS_INFECTED) {
        WriteRelease(&Handle->Refusal, Status);
    }
    WriteRelease(&Handle->OpenScanned, NT_SUCCESS(Status) || Status == STATUS_VIRUS_INFECTED);
    return Status;
}

_Use_decl_annotations_
VOID IofScanAtClose(IOF_HANDLE *Handle, PFILE_OBJECT File) {
    const IOF_BINDING *Binding =
        ReadAcquire(&Handle->Written) && IofCanRead(Handle) ? IofRoutedBinding(Handle, IOFLOW_WRITE) : NULL;
    if (Binding != NULL) {
        (VOID) IofScanFile(Handle, Binding, File, IOFLOW_ON_CLOSE);
    }
}
