#include "gather.h"

#include "contents.h"
#include "platform.h"
#include "request.h"

/* For one handle. The worker threads are the whole system's. */
#define IOF_GATHERER_LIMIT 4

/* The pages come first: an allocation of a page or more starts on one, as a noncached read needs. */
typedef struct IOF_MARGINS {
    UCHAR Pages[2 * PAGE_SIZE];
    UCHAR Before[IOFLOW_SCAN_MARGIN];
    UCHAR After[IOFLOW_SCAN_MARGIN];
} IOF_MARGINS;

typedef struct IOF_GATHERER {
    IOF_HANDLE *Handle; /* Referenced, and counted in its Pended. */
    IOF_BINDING *Binding;
    PFILE_OBJECT File; /* Referenced. */
} IOF_GATHERER;

/* *Count is how many of the bytes the file has. A byte-range lock is one reason for a failure. */
_IRQL_requires_(PASSIVE_LEVEL)
static BOOLEAN IofReadMargin(_In_ const IOF_HANDLE *Handle, _In_ PFILE_OBJECT File, _In_ ULONG64 Offset,
                             _Out_writes_bytes_(Length) PUCHAR To, _In_ ULONG Length, _Inout_ IOF_MARGINS *Margins,
                             _Out_ PULONG Count) {
    ULONG Skipped = (ULONG)(Offset % PAGE_SIZE);
    ULONG Read = 0;
    BOOLEAN Done = Length == 0 || NT_SUCCESS(IofReadPages(Handle, File, Offset - Skipped, Margins->Pages,
                                                          (ULONG)ROUND_TO_PAGES(Skipped + Length), &Read));
    *Count = Read <= Skipped ? 0 : Read - Skipped < Length ? Read - Skipped : Length;
    RtlCopyMemory(To, Margins->Pages + Skipped, *Count);
    return Done;
}

_Use_decl_annotations_
VOID IofGather(const IOF_HANDLE *Handle, IOF_DEVICE *Device, PFILE_OBJECT File, IOF_SCAN *Scan) {
    IOF_MARGINS *Margins = IofAllocate(sizeof *Margins);
    /* A negative offset asks for the end of the file. */
    LONGLONG Start = Scan->Offset >= 0 ? Scan->Offset : IofSizeOfFile(Handle, File);
    ULONG Room = Start < IOFLOW_SCAN_MARGIN ? (ULONG)Start : IOFLOW_SCAN_MARGIN;
    ULONG Count = 0;
    BOOLEAN Read = Margins != NULL && Start >= 0 &&
                   IofReadMargin(Handle, File, (ULONG64)Start - Room, Margins->Before + IOFLOW_SCAN_MARGIN - Room, Room,
                                 Margins, &Count) &&
                   IofReadMargin(Handle, File, (ULONG64)Start + Scan->Core.length, Margins->After, IOFLOW_SCAN_MARGIN,
                                 Margins, &Count);
    IofQueueLock(Device);
    ioflow_scan_supply(Device->Core, &Scan->Core, Read ? Margins->Before : NULL, Read ? Margins->After : NULL, Count,
                       Device->NowNs);
    IofQueueUnlock(Device);
    IofFree(Margins);
}

/* The next scan that still needs its margins, with the list's reference. With none, the gatherer has ended. */
_IRQL_requires_max_(APC_LEVEL)
static IOF_SCAN *IofTakeToGather(_Inout_ IOF_BINDING *Binding) {
    IOF_SCAN *Scan = NULL;
    IofQueueLock(Binding->Device);
    while (Scan == NULL && !IsListEmpty(&Binding->ToGather)) {
        Scan = CONTAINING_RECORD(RemoveHeadList(&Binding->ToGather), IOF_SCAN, InBinding);
        if (!ioflow_scan_is_gathering(&Scan->Core)) {
            IofScanRelease(&Scan->Core);
            Scan = NULL;
        }
    }
    Binding->Gatherers -= Scan == NULL ? 1 : 0;
    IofQueueUnlock(Binding->Device);
    return Scan;
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID FLTAPI IofRunGatherer(_In_ PFLT_GENERIC_WORKITEM Item, _In_ PVOID Instance, _In_opt_ PVOID Context) {
    UNREFERENCED_PARAMETER(Instance);
    IOF_GATHERER *Gatherer = Context;
    IOF_SCAN *Scan = NULL;
    while ((Scan = IofTakeToGather(Gatherer->Binding)) != NULL) {
        IofGather(Gatherer->Handle, Gatherer->Binding->Device, Gatherer->File, Scan);
        IofScanRelease(&Scan->Core);
    }
    IofCountPended(Gatherer->Handle, IOFLOW_WRITE, -1);
    ObDereferenceObject(Gatherer->File);
    FltReleaseContext(Gatherer->Handle);
    IofFree(Gatherer);
    FltFreeGenericWorkItem(Item);
}

/* [device] The gatherer does nothing before it has had the lock, which is held here. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofCallGatherer(_Inout_ IOF_HANDLE *Handle, _Inout_ IOF_BINDING *Binding, _In_ PFILE_OBJECT File) {
    IOF_GATHERER *Gatherer = IofAllocate(sizeof *Gatherer);
    PFLT_GENERIC_WORKITEM Item = Gatherer != NULL ? FltAllocateGenericWorkItem() : NULL;
    if (Item != NULL) {
        *Gatherer = (IOF_GATHERER){Handle, Binding, File};
        if (NT_SUCCESS(
                FltQueueGenericWorkItem(Item, Binding->Device->Instance, IofRunGatherer, DelayedWorkQueue, Gatherer))) {
            FltReferenceContext(Handle);
            ObReferenceObject(File);
            IofCountPended(Handle, IOFLOW_WRITE, 1);
            Binding->Gatherers++;
            return;
        }
        FltFreeGenericWorkItem(Item);
    }
    IofFree(Gatherer);
}

/* [device] */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofSupplyTail(_Inout_ IOF_BINDING *Binding, _Inout_ IOF_SCAN *Scan) {
    if (Binding->Tail == NULL) {
        Binding->Tail = IofAllocate(sizeof *Binding->Tail);
    }
    IOF_TAIL *Tail = Binding->Tail;
    if (Tail != NULL && Scan->Offset >= 0 && Tail->End != (ULONG64)Scan->Offset) {
        RtlZeroMemory(Tail->Bytes, sizeof Tail->Bytes);
    }
    ioflow_scan_supply(Binding->Device->Core, &Scan->Core, Tail != NULL ? Tail->Bytes : NULL, NULL, 0,
                       Binding->Device->NowNs);
    if (Tail != NULL) {
        ULONG64 Length = Scan->Core.length;
        for (ULONG64 From = Length; From < Length + IOFLOW_SCAN_MARGIN; From++) {
            Tail->Bytes[From - Length] =
                From < IOFLOW_SCAN_MARGIN ? Tail->Bytes[From] : Scan->Copy[From - IOFLOW_SCAN_MARGIN];
        }
        Tail->End = (ULONG64)Scan->Offset + Length;
    }
}

_Use_decl_annotations_
BOOLEAN IofGatherBegin(IOF_HANDLE *Handle, IOF_BINDING *Binding, PFILE_OBJECT File, IOF_SCAN *Scan, BOOLEAN Waits) {
    if (!ioflow_scan_is_gathering(&Scan->Core)) {
        return FALSE;
    }
    /* A read from another thread would race with the position of a synchronous file object. */
    BOOLEAN Reads = IofCanRead(Handle) && (Waits || !FlagOn(File->Flags, FO_SYNCHRONOUS_IO));
    if (Reads && Waits) {
        return TRUE;
    }
    if (Reads && Binding->Gatherers < IOF_GATHERER_LIMIT) {
        IofCallGatherer(Handle, Binding, File);
    }
    if (Reads && Binding->Gatherers != 0) {
        IofScanKeep(&Scan->Core);
        InsertTailList(&Binding->ToGather, &Scan->InBinding);
    } else {
        IofSupplyTail(Binding, Scan);
    }
    return FALSE;
}
