#include "queue.h"

#include "events.h"
#include "mark.h"
#include "packet.h"

/* Other processors could keep one at DISPATCH_LEVEL for ever. After this many rounds the classifier takes over. */
#define IOF_ROUND_LIMIT 8

_Use_decl_annotations_
VOID IofQueueLock(IOF_MODULE *Module) {
    KIRQL Irql;
    KeAcquireSpinLock(&Module->Lock, &Irql);
    Module->LockIrql = Irql;
    Module->NowNs = IofNowNs();
}

_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofCollect(_Inout_ IOF_MODULE *Module) {
    if (Module->Core != NULL) {
        ioflow_request *Next = NULL;
        while ((Next = ioflow_next(Module->Core, Module->NowNs)) != NULL) {
            IofPacketRelease(Module, CONTAINING_RECORD(Next, IOF_PACKET, Core));
        }
        IofWakeBy(Module->Timer, &Module->TimerDueNs, ioflow_wake_time_ns(Module->Core));
    }
}

static BOOLEAN IofNeedsDraining(_In_ const IOF_MODULE *Module) {
    return !Module->Draining && (!IsListEmpty(&Module->Ready) || Module->Refused != NULL);
}

_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofLeave(_Inout_ IOF_MODULE *Module, _In_ KIRQL Irql) {
    if (IofNeedsDraining(Module)) {
        (VOID) KeSetEvent(&Module->Work, IO_NO_INCREMENT, FALSE);
    }
    BOOLEAN RaisedEvent = Module->RaisedEvent;
    Module->RaisedEvent = FALSE;
    KeReleaseSpinLock(&Module->Lock, Irql);
    if (RaisedEvent) {
        IofEventsDeliver();
    }
}

_Use_decl_annotations_
VOID IofQueueUnlockQuietly(IOF_MODULE *Module) {
    IofCollect(Module);
    IofLeave(Module, Module->LockIrql);
}

/* Out of memory, a packet goes down unmarked. */
_IRQL_requires_max_(DISPATCH_LEVEL)
static PNET_BUFFER_LIST IofListToSend(_Inout_ IOF_MODULE *Module, _In_ const IOF_PACKET *Packet) {
    ioflow_mark Mark = Packet->Core.mark;
    if (Mark.pcp == IOFLOW_NO_MARK && (Mark.dscp == IOFLOW_NO_MARK || !Packet->Connection->IsIp)) {
        return Packet->List;
    }
    PNET_BUFFER_LIST Clone = IofMarkedClone(Module, Packet->List, Mark);
    if (Clone != NULL) {
        return Clone;
    }
    IofQueueLock(Module);
    ioflow_count_bypass(Module->Core, IOFLOW_BYPASS_NO_MEMORY, 1);
    IofQueueUnlockQuietly(Module);
    return Packet->List;
}

_Use_decl_annotations_
VOID IofQueueTransmit(IOF_MODULE *Module, PLIST_ENTRY Packets, ULONG SendFlags) {
    while (!IsListEmpty(Packets)) {
        const IOF_PACKET *First = CONTAINING_RECORD(Packets->Flink, IOF_PACKET, Link);
        PNET_BUFFER_LIST Chain = NULL;
        PNET_BUFFER_LIST *Last = &Chain;
        while (!IsListEmpty(Packets)) {
            IOF_PACKET *Packet = CONTAINING_RECORD(Packets->Flink, IOF_PACKET, Link);
            if (Packet->Port != First->Port || Packet->SendFlags != First->SendFlags) {
                break;
            }
            (VOID) RemoveEntryList(&Packet->Link);
            *Last = IofListToSend(Module, Packet);
            Last = &(*Last)->Next;
        }
        *Last = NULL;
        NdisFSendNetBufferLists(Module->Filter, Chain, First->Port, First->SendFlags | SendFlags);
    }
}

/* A switch must hear of each packet that an extension does not pass on. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofReportDrop(_In_ const IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST List) {
    PNET_BUFFER_LIST Next = List->Next;
    List->Next = NULL;
    Module->SwitchHandlers.ReportFilteredNetBufferLists(Module->Switch, &IofDriver.UniqueName, &IofDriver.FriendlyName,
                                                        NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(List)->SourcePortId,
                                                        NDIS_SWITCH_REPORT_FILTERED_NBL_FLAGS_IS_INCOMING, 1, List,
                                                        NULL);
    List->Next = Next;
}

_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofCompleteRefused(_Inout_ IOF_MODULE *Module, _In_ PNET_BUFFER_LIST Lists) {
    LONG Count = 0;
    for (PNET_BUFFER_LIST List = Lists; List != NULL; List = List->Next, Count++) {
        if (Module->Switch != NULL) {
            IofReportDrop(Module, List);
        }
    }
    NdisFSendNetBufferListsComplete(Module->Filter, Lists, NDIS_SEND_COMPLETE_FLAGS_DISPATCH_LEVEL);
    InterlockedExchangeAdd(&Module->Busy, -Count);
}

/* Gives up the lock meanwhile, but not the processor: no held packet would move while this thread was preempted. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofDrainOnce(_Inout_ IOF_MODULE *Module) {
    LIST_ENTRY Packets;
    InsertTailList(&Module->Ready, &Packets);
    (VOID) RemoveEntryList(&Module->Ready);
    InitializeListHead(&Module->Ready);
    IofPacketsDepart(Module, &Packets);
    PNET_BUFFER_LIST Refused = Module->Refused;
    Module->Refused = NULL;
    Module->Draining = TRUE;
    Module->RoundsBegun++;
    KeReleaseSpinLockFromDpcLevel(&Module->Lock);

    IofQueueTransmit(Module, &Packets, NDIS_SEND_FLAGS_DISPATCH_LEVEL);
    if (Refused != NULL) {
        IofCompleteRefused(Module, Refused);
    }

    KeAcquireSpinLockAtDpcLevel(&Module->Lock);
    Module->RoundsDone++;
    Module->Draining = FALSE;
}

_Use_decl_annotations_
VOID IofQueueUnlock(IOF_MODULE *Module) {
    KIRQL Irql = Module->LockIrql;
    IofCollect(Module);
    for (ULONG Round = 0; Round < IOF_ROUND_LIMIT && IofNeedsDraining(Module); Round++) {
        IofDrainOnce(Module);
    }
    IofLeave(Module, Irql);
}

static EXT_CALLBACK IofQueueTimer;

_Use_decl_annotations_
static VOID IofQueueTimer(PEX_TIMER Timer, PVOID Context) {
    UNREFERENCED_PARAMETER(Timer);
    IOF_MODULE *Module = Context;
    IofQueueLock(Module);
    Module->TimerDueNs = IOFLOW_NEVER;
    IofQueueUnlock(Module);
}

_Use_decl_annotations_
NDIS_STATUS IofQueueInitialize(IOF_MODULE *Module) {
    KeInitializeSpinLock(&Module->Lock);
    KeInitializeEvent(&Module->Work, SynchronizationEvent, FALSE);
    InitializeListHead(&Module->Sources);
    for (SIZE_T Bucket = 0; Bucket < IOF_PORT_BUCKETS; Bucket++) {
        InitializeListHead(&Module->Ports[Bucket]);
    }
    InitializeListHead(&Module->Unclassified);
    InitializeListHead(&Module->Kept);
    InitializeListHead(&Module->Ready);
    InitializeListHead(&Module->Spares);
    Module->TimerDueNs = IOFLOW_NEVER;
    Module->Timer = ExAllocateTimer(IofQueueTimer, Module, EX_TIMER_HIGH_RESOLUTION);
    return Module->Timer != NULL ? NDIS_STATUS_SUCCESS : NDIS_STATUS_RESOURCES;
}

_Use_decl_annotations_
VOID IofQueueDelete(IOF_MODULE *Module) {
    if (Module->Timer != NULL) {
        (VOID) ExDeleteTimer(Module->Timer, TRUE, TRUE, NULL);
    }
    while (!IsListEmpty(&Module->Spares)) {
        IofFree(CONTAINING_RECORD(RemoveHeadList(&Module->Spares), IOF_PACKET, Link));
    }
}
