#include "scan.h"

#include "platform.h"

static volatile LONG64 IofReservedBytes;

static IOF_SCAN *IofScanOf(_In_ ioflow_scan *Core) {
    return CONTAINING_RECORD(Core, IOF_SCAN, Core);
}

_Use_decl_annotations_
IOF_SCAN *IofScanCreate(ioflow_occasion Occasion, ULONG Length) {
    IOF_SCAN *Scan = IofAllocate(sizeof *Scan);
    if (Scan == NULL) {
        return NULL;
    }
    Scan->Core.occasion = Occasion;
    Scan->Core.length = Length;
    Scan->References = 1;
    LONG64 Bytes = (LONG64)ROUND_TO_PAGES(Length);
    if (Bytes != 0 && InterlockedExchangeAdd64(&IofReservedBytes, Bytes) + Bytes <= IOFLOW_SCAN_MEMORY_LIMIT) {
        Scan->Copy = IofAllocate((SIZE_T)Bytes);
    }
    if (Scan->Copy != NULL) {
        Scan->ReservedBytes = (SIZE_T)Bytes;
    } else {
        (VOID) InterlockedExchangeAdd64(&IofReservedBytes, -Bytes);
    }
    return Scan;
}

_IRQL_requires_max_(APC_LEVEL)
static BOOLEAN IofCopyPages(_Out_writes_bytes_(Length) PUCHAR To, _In_ PMDL Chain, _In_ ULONG Length) {
    ULONG Done = 0;
    for (PMDL Mdl = Chain; Mdl != NULL && Done < Length; Mdl = Mdl->Next) {
        const VOID *From = MmGetSystemAddressForMdlSafe(Mdl, NormalPagePriority | MdlMappingNoExecute);
        ULONG Count = MmGetMdlByteCount(Mdl) < Length - Done ? MmGetMdlByteCount(Mdl) : Length - Done;
        if (From == NULL) {
            return FALSE;
        }
        RtlCopyMemory(To + Done, From, Count);
        Done += Count;
    }
    return Done == Length;
}

_Use_decl_annotations_
IOF_SCAN *IofScanOfWrite(PFLT_CALLBACK_DATA Data) {
    const FLT_PARAMETERS *Parameters = &Data->Iopb->Parameters;
    ULONG Length = Parameters->Write.Length;
    /* With IRP_MN_MDL the caller asks for the cache's pages, and fills them itself. There is nothing to scan. */
    IOF_SCAN *Scan = IofScanCreate(IOFLOW_ON_WRITE, FlagOn(Data->Iopb->MinorFunction, IRP_MN_MDL) ? 0 : Length);
    if (Scan == NULL || Scan->Copy == NULL) {
        return Scan;
    }
    Scan->Offset = Parameters->Write.ByteOffset.QuadPart;
    BOOLEAN Copied = Parameters->Write.MdlAddress != NULL
                         ? IofCopyPages(Scan->Copy, Parameters->Write.MdlAddress, Length)
                         : NT_SUCCESS(IofCopyGuarded(Scan->Copy, Parameters->Write.WriteBuffer, Length));
    Scan->Mdl = Copied ? IoAllocateMdl(Scan->Copy, Length, FALSE, FALSE, NULL) : NULL;
    if (Scan->Mdl != NULL) {
        MmBuildMdlForNonPagedPool(Scan->Mdl);
        Scan->Core.data = Scan->Copy;
    }
    return Scan;
}

/* The Filter Manager frees the MDL, and does not drain a request whose buffer has been swapped. */
_Use_decl_annotations_
VOID IofScanSwapBuffer(ioflow_scan *Core, PFLT_CALLBACK_DATA Data) {
    IOF_SCAN *Scan = IofScanOf(Core);
    if (Scan->Mdl != NULL) {
        Data->Iopb->Parameters.Write.WriteBuffer = Scan->Copy;
        Data->Iopb->Parameters.Write.MdlAddress = Scan->Mdl;
        Scan->Mdl = NULL;
        FltSetCallbackDataDirty(Data);
    }
}

_Use_decl_annotations_
VOID IofScanKeep(ioflow_scan *Core) {
    InterlockedIncrement(&IofScanOf(Core)->References);
}

_Use_decl_annotations_
VOID IofScanRelease(ioflow_scan *Core) {
    IOF_SCAN *Scan = Core != NULL ? IofScanOf(Core) : NULL;
    if (Scan != NULL && InterlockedDecrement(&Scan->References) == 0) {
        if (Scan->Mdl != NULL) {
            IoFreeMdl(Scan->Mdl);
        }
        (VOID) InterlockedExchangeAdd64(&IofReservedBytes, -(LONG64)Scan->ReservedBytes);
        IofFree(Scan->Copy);
        IofFree(Scan);
    }
}

_Use_decl_annotations_
NTSTATUS IofStatusOfVerdict(ioflow_verdict Verdict) {
    return Verdict == IOFLOW_PASSED     ? STATUS_SUCCESS
           : Verdict == IOFLOW_DETECTED ? STATUS_VIRUS_INFECTED
                                        : STATUS_ACCESS_DENIED;
}
