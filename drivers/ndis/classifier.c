#include "classifier.h"

#include "connection.h"
#include "packet.h"
#include "queue.h"
#include "stage.h"
#include "switch.h"
#include "trace.h"

/* For each source, so that a VM which sprays new connections loses only its own packets. */
#define IOF_WAITING_LIMIT 4096
/* Evicting keeps up with classifying, and neither holds a lock for long. */
#define IOF_CLASSIFY_BATCH 64
#define IOF_EVICT_BATCH 256

_Use_decl_annotations_
VOID IofClassifierAwait(IOF_MODULE *Module, IOF_PACKET *Packet) {
    IOF_CONNECTION *Connection = Packet->Connection;
    if (Connection->Source->WaitingPackets == IOF_WAITING_LIMIT) {
        Module->Overrun = TRUE;
        Packet->Core.verdict = IOFLOW_DROPPED;
        IofPacketRelease(Module, Packet);
        /* Or connections would pile up for as long as the thread is behind. */
        IofConnectionDiscard(Connection);
        return;
    }
    Packet->State = IofWaiting;
    InsertTailList(&Connection->Waiting, &Packet->Link);
    Connection->Source->WaitingPackets++;
    if (!Connection->InLine) {
        Connection->InLine = TRUE;
        Connection->References++;
        if (IsListEmpty(&Connection->Source->Unclassified)) {
            InsertTailList(&Module->Unclassified, &Connection->Source->InLine);
        }
        InsertTailList(&Connection->Source->Unclassified, &Connection->Link);
        (VOID) KeSetEvent(&Module->Work, IO_NO_INCREMENT, FALSE);
    }
}

/* [device] NULL if none is. */
static IOF_CONNECTION *IofFirstInLine(_In_ const IOF_MODULE *Module) {
    if (IsListEmpty(&Module->Unclassified)) {
        return NULL;
    }
    const IOF_SOURCE *Source = CONTAINING_RECORD(Module->Unclassified.Flink, IOF_SOURCE, InLine);
    return CONTAINING_RECORD(Source->Unclassified.Flink, IOF_CONNECTION, Link);
}

/* [device] With no handle, its packets go around the queues, and its next one asks again. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofEndWait(_Inout_ IOF_MODULE *Module, _Inout_ IOF_CONNECTION *Connection, _In_opt_ ioflow_handle *Handle) {
    Connection->Core = Handle;
    Connection->InLine = FALSE;
    (VOID) RemoveEntryList(&Connection->Link);
    (VOID) RemoveEntryList(&Connection->Source->InLine);
    if (!IsListEmpty(&Connection->Source->Unclassified)) {
        InsertTailList(&Module->Unclassified, &Connection->Source->InLine);
    }
    while (!IsListEmpty(&Connection->Waiting)) {
        IOF_PACKET *Packet = CONTAINING_RECORD(RemoveHeadList(&Connection->Waiting), IOF_PACKET, Link);
        Connection->Source->WaitingPackets--;
        ioflow_count_bypass(Module->Core, IOFLOW_BYPASS_NO_MEMORY, Handle == NULL ? 1 : 0);
        if (Handle == NULL || IofPacketSubmit(Module, Packet)) {
            IofPacketRelease(Module, Packet);
        }
    }
    IofConnectionDereference(Module, Connection);
}

/* False if no connection was in line. */
_IRQL_requires_(PASSIVE_LEVEL)
static BOOLEAN IofClassifyOne(_Inout_ IOF_MODULE *Module) {
    IofQueueLock(Module);
    IOF_CONNECTION *Connection = IofFirstInLine(Module);
    IofQueueUnlock(Module);
    if (Connection == NULL) {
        return FALSE;
    }
    const ioflow_header Header = {.vm = IofText(Connection->Source->Vm),
                                  .share = IofShareOf(Module),
                                  .file = IOFLOW_TEXT(""),
                                  .host = IOFLOW_TEXT(IOFLOW_THIS_HOST),
                                  .connection = Connection->IsIp ? &Connection->Key : NULL};
    IofLockExclusive(&IofDriver.ControlLock);
    ioflow_handle *Handle = ioflow_handle_open(Module->Core, &Header, &Connection->File, IofNowNs());
    IofUnlock(&IofDriver.ControlLock);

    IofQueueLock(Module);
    IofEndWait(Module, Connection, Handle);
    IofQueueUnlock(Module);
    return TRUE;
}

/* [device] Returns how many connections it has moved to `Evicted`. */
_IRQL_requires_(DISPATCH_LEVEL)
static ULONG IofEvict(_Inout_ IOF_MODULE *Module, _Inout_ PLIST_ENTRY Evicted) {
    ULONG Count = 0;
    for (PLIST_ENTRY Link = Module->Sources.Flink; Link != &Module->Sources;) {
        IOF_SOURCE *Source = CONTAINING_RECORD(Link, IOF_SOURCE, InModule);
        Link = Link->Flink;
        IOF_CONNECTION *Connection = NULL;
        for (; Count < IOF_EVICT_BATCH && (Connection = IofConnectionEvict(Module, Source)) != NULL; Count++) {
            InsertTailList(Evicted, &Connection->Link);
        }
        if (Source->Retired && Source->ConnectionCount == 0) {
            (VOID) RemoveEntryList(&Source->InModule);
            IofFree(Source);
        }
    }
    return Count;
}

/* Says whether there may be more to evict. */
_IRQL_requires_(PASSIVE_LEVEL)
static BOOLEAN IofSweep(_Inout_ IOF_MODULE *Module) {
    LIST_ENTRY Evicted;
    InitializeListHead(&Evicted);
    IofQueueLock(Module);
    ULONG Count = IofEvict(Module, &Evicted);
    BOOLEAN Overrun = Module->Overrun;
    Module->Overrun = FALSE;
    IofQueueUnlock(Module);
    if (Overrun) {
        IofTrace(IofWarning, "Overrun", STATUS_INSUFFICIENT_RESOURCES, Module->Location, IofShareOf(Module));
    }
    while (!IsListEmpty(&Evicted)) {
        IOF_CONNECTION *Connection = CONTAINING_RECORD(RemoveHeadList(&Evicted), IOF_CONNECTION, Link);
        if (Connection->Core != NULL) {
            IofLockExclusive(&IofDriver.ControlLock);
            ioflow_handle_close(Connection->Core, IofNowNs());
            IofUnlock(&IofDriver.ControlLock);
        }
        IofFree(Connection);
    }
    return Count == IOF_EVICT_BATCH;
}

static KSTART_ROUTINE IofClassifierRun;

_Use_decl_annotations_
static VOID IofClassifierRun(PVOID Context) {
    IOF_MODULE *Module = Context;
    (VOID) KeSetPriorityThread(KeGetCurrentThread(), LOW_REALTIME_PRIORITY);
    for (BOOLEAN More = FALSE; More || !ReadAcquire(&Module->Stopping);) {
        if (!More) {
            LARGE_INTEGER Timeout = IofRelativeTime(IOF_SECOND_NS);
            (VOID) KeWaitForSingleObject(&Module->Work, Executive, KernelMode, FALSE, &Timeout);
        }
        ULONG Count = 0;
        while (Count < IOF_CLASSIFY_BATCH && IofClassifyOne(Module)) {
            Count++;
        }
        More = IofSweep(Module) || Count != 0;
        IofSwitchRetrySurvey(Module);
    }
    (VOID) PsTerminateSystemThread(STATUS_SUCCESS);
}

_Use_decl_annotations_
NDIS_STATUS IofClassifierStart(IOF_MODULE *Module) {
    OBJECT_ATTRIBUTES Attributes;
    InitializeObjectAttributes(&Attributes, NULL, OBJ_KERNEL_HANDLE, NULL, NULL);
    HANDLE Thread = NULL;
    NTSTATUS Status = PsCreateSystemThread(&Thread, SYNCHRONIZE, &Attributes, NULL, NULL, IofClassifierRun, Module);
    Module->Classifier = NT_SUCCESS(Status) ? Thread : NULL;
    return (NDIS_STATUS)Status;
}

_Use_decl_annotations_
VOID IofClassifierStop(IOF_MODULE *Module) {
    if (Module->Classifier != NULL) {
        WriteRelease(&Module->Stopping, TRUE);
        (VOID) KeSetEvent(&Module->Work, IO_NO_INCREMENT, FALSE);
        (VOID) ZwWaitForSingleObject(Module->Classifier, FALSE, NULL);
        (VOID) ZwClose(Module->Classifier);
    }
    IofQueueLock(Module);
    while (!IsListEmpty(&Module->Unclassified)) {
        IofEndWait(Module, IofFirstInLine(Module), NULL);
    }
    for (PLIST_ENTRY Link = Module->Sources.Flink; Link != &Module->Sources; Link = Link->Flink) {
        CONTAINING_RECORD(Link, IOF_SOURCE, InModule)->Retired = TRUE;
    }
    IofQueueUnlock(Module);
    while (IofSweep(Module)) {
    }
}
