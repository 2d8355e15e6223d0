/* A list's way from its sender through the filter to the miniport, and back. It has one owner at a time. */
#include <stdlib.h>

#include "headers.h"
#include "poison.h"
#include "stack.h"

static void Hand(SIM_LIST *List, SIM_OWNER From, SIM_OWNER To, const char *Finding) {
    SimRequire(atomic_exchange_explicit(&List->Owner, To, memory_order_relaxed) == From, "%s", Finding);
}

static SIM_PACKET *PacketOf(SIM_LIST *List) {
    return (SIM_PACKET *)(List->Pool != NULL ? List->List.ParentNetBufferList : &List->List);
}

/* The flag has the same value for sends and for their completions. */
static ULONG DispatchFlag(void) {
    return SimThread()->Irql == DISPATCH_LEVEL ? NDIS_SEND_FLAGS_DISPATCH_LEVEL : 0;
}

static void CheckCaller(ULONG Flags, const char *Routine) {
    SimCheckIrql(DISPATCH_LEVEL, Routine);
    SimRequire(SimThread()->SpinLocks == 0, "%s is called under a spin lock", Routine);
    SimRequire(!FlagOn(Flags, NDIS_SEND_FLAGS_DISPATCH_LEVEL) || DispatchFlag() != 0,
               "wrong IRQL: %s is told of DISPATCH_LEVEL below it", Routine);
}

static void Arrive(SIM_ADAPTER *Adapter, SIM_LIST *List) {
    SIM_PACKET *Packet = PacketOf(List);
    SimRequire(!Packet->WentDown, "a packet is sent down twice");
    UCHAR *Frame = SimReadFrame(List->List.FirstNetBuffer);
    SIM_LAYOUT Layout = SimLayoutOf(Frame, Packet->Length);
    NDIS_NET_BUFFER_LIST_8021Q_INFO Tag = {.Value = NET_BUFFER_LIST_INFO(&List->List, Ieee8021QNetBufferListInfo)};
    Packet->Dscp = SimDscpOf(Frame, Layout);
    Packet->Priority = Tag.Value != NULL ? Tag.TagHeader.UserPriority : Layout.Tagged ? Frame[14] >> 5 : -1;
    free(Frame);
    Packet->WasCloned = List->Pool != NULL;
    Packet->Place = atomic_fetch_add_explicit(&Adapter->Arrivals, 1, memory_order_relaxed);
    Packet->WentDown = true;
}

static void Finish(const SIM_ADAPTER *Adapter, SIM_LIST *List, NDIS_STATUS Status) {
    SIM_PACKET *Packet = PacketOf(List);
    if (Status == NDIS_STATUS_SUCCESS && Adapter->Tap != NULL) {
        SimTransmit(Adapter, &List->List);
    }
    if (Packet->Send.Offload == SimLsoV1) {
        NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO Large = {.Value = NULL};
        Large.LsoV1TransmitComplete.TcpPayload = Status == NDIS_STATUS_SUCCESS ? Packet->Send.Payload & 0xfffff : 0;
        NET_BUFFER_LIST_INFO(&List->List, TcpLargeSendNetBufferListInfo) = Large.Value;
    }
    List->List.Status = Packet->MiniportStatus = Status;
}

static void ReturnToSender(SIM_PACKET *Packet) {
    NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO Large = {
        .Value = NET_BUFFER_LIST_INFO(&Packet->Own.List, TcpLargeSendNetBufferListInfo)};
    Packet->LargeSendPayload = Large.LsoV1TransmitComplete.TcpPayload;
    Packet->Status = Packet->Own.List.Status;
    SIM_POISON(&Packet->Own.List);
    void (*Done)(SIM_PACKET *) = Packet->Send.Done;
    Packet->Completed = true;
    if (Done != NULL) {
        Done(Packet);
    }
}

/* Takes lists that the miniport owns, and gives them back to the filter. */
static void CompleteToFilter(SIM_ADAPTER *Adapter, PLIST_ENTRY Lists, NDIS_STATUS Status) {
    PNET_BUFFER_LIST Chain = NULL;
    PNET_BUFFER_LIST *Last = &Chain;
    if (IsListEmpty(Lists)) {
        return;
    }
    SimRequire(SimEnterModule(Adapter), "a module is detached with packets below it");
    while (!IsListEmpty(Lists)) {
        SIM_LIST *List = CONTAINING_RECORD(RemoveHeadList(Lists), SIM_LIST, InMiniport);
        SIM_UNPOISON(&List->List);
        Finish(Adapter, List, Status);
        Hand(List, SimMiniport, SimFilterDriver, "a list has left the miniport twice");
        Adapter->Below--;
        *Last = &List->List;
        Last = &List->List.Next;
    }
    *Last = NULL;
    SIM_THREAD Before = SimEnterDriver();
    SimNdisDriver.Handlers.SendNetBufferListsCompleteHandler(Adapter->Context, Chain, DispatchFlag());
    SimLeaveDriver(Before, "FilterSendNetBufferListsComplete");
    SimLeaveModule(Adapter);
}

void SimSend(SIM_ADAPTER *Adapter, SIM_PACKET *const *Packets, size_t Count) {
    if (!SimEnterModule(Adapter)) {
        for (size_t Index = 0; Index < Count; Index++) {
            Arrive(Adapter, &Packets[Index]->Own);
            Finish(Adapter, &Packets[Index]->Own, NDIS_STATUS_SUCCESS);
            ReturnToSender(Packets[Index]);
        }
        return;
    }
    Adapter->SendsBegun++;
    Adapter->Outstanding += (long)Count;
    for (size_t Index = 0; Index < Count; Index++) {
        Hand(&Packets[Index]->Own, SimSender, SimFilterDriver, "the test sends a packet twice");
        Packets[Index]->Adapter = Adapter;
        Packets[Index]->Own.List.Next = Index + 1 < Count ? &Packets[Index + 1]->Own.List : NULL;
    }
    SIM_THREAD Before = SimEnterDriver();
    SimNdisDriver.Handlers.SendNetBufferListsHandler(Adapter->Context, &Packets[0]->Own.List, 0, DispatchFlag());
    SimLeaveDriver(Before, "FilterSendNetBufferLists");
    Adapter->SendsEnded++;
    SimLeaveModule(Adapter);
}

VOID NdisFSendNetBufferLists(NDIS_HANDLE Filter, PNET_BUFFER_LIST Lists, NDIS_PORT_NUMBER Port, ULONG Flags) {
    CheckCaller(Flags, __func__);
    SIM_ADAPTER *Adapter = Filter;
    SIM_MODULE_STATE State = Adapter->State;
    SimRequire(Lists != NULL && State >= SimRestarting && State <= SimPausing,
               "a paused module sends, or sends nothing");
    LIST_ENTRY Arrived;
    InitializeListHead(&Arrived);
    while (Lists != NULL) {
        SIM_LIST *List = (SIM_LIST *)Lists;
        Hand(List, SimFilterDriver, SimMiniport, "a list is sent down that the filter does not own");
        if (List->Pool != NULL) {
            SimRequire(Lists->SourceHandle == Filter && List->HasForwardingContext == Adapter->IsSwitch,
                       "a clone lacks the filter's handle, or a forwarding context");
            SimCheckClone(Lists);
        }
        SimRequire(PacketOf(List)->Adapter == Adapter, "a list is sent down another stack");
        Arrive(Adapter, List);
        Adapter->Below++;
        InsertTailList(&Arrived, &List->InMiniport);
        Lists = Lists->Next;
        SIM_POISON(&List->List);
    }
    if (atomic_load_explicit(&Adapter->Stalls, memory_order_relaxed)) {
        host_enter(&Adapter->Monitor);
        while (!IsListEmpty(&Arrived)) {
            InsertTailList(&Adapter->Kept, RemoveHeadList(&Arrived));
        }
        host_leave(&Adapter->Monitor);
    }
    CompleteToFilter(Adapter, &Arrived, NDIS_STATUS_SUCCESS);
}

VOID NdisFSendNetBufferListsComplete(NDIS_HANDLE Filter, PNET_BUFFER_LIST Lists, ULONG Flags) {
    CheckCaller(Flags, __func__);
    SIM_ADAPTER *Adapter = Filter;
    SimRequire(Lists != NULL, "completing nothing");
    while (Lists != NULL) {
        SIM_PACKET *Packet = (SIM_PACKET *)Lists;
        Hand(&Packet->Own, SimFilterDriver, SimSender, "double completion, or that of a list which is below");
        SimRequire(Packet->Own.Pool == NULL && Packet->Adapter == Adapter, "a list is completed to another's sender");
        SimCheckUntouched(Packet);
        SimRequire(Packet->WentDown ? Lists->Status == Packet->MiniportStatus : Lists->Status != NDIS_STATUS_SUCCESS,
                   "a list's status is not what became of it");
        SimRequire(Packet->ReportedAsDropped == (Adapter->IsSwitch && !Packet->WentDown),
                   "a switch is not told of a drop, or is told of one wrongly");
        Lists = Lists->Next;
        Adapter->Outstanding--;
        ReturnToSender(Packet);
    }
}

/* Any list will do for a NULL id. */
static size_t CompleteKept(SIM_ADAPTER *Adapter, size_t Most, PVOID CancelId, NDIS_STATUS Status) {
    LIST_ENTRY Taken;
    InitializeListHead(&Taken);
    size_t Count = 0;
    host_enter(&Adapter->Monitor);
    for (PLIST_ENTRY Link = Adapter->Kept.Flink; Link != &Adapter->Kept && Count < Most;) {
        SIM_LIST *List = CONTAINING_RECORD(Link, SIM_LIST, InMiniport);
        Link = Link->Flink;
        SIM_UNPOISON(&List->List);
        if (CancelId == NULL || NDIS_GET_NET_BUFFER_LIST_CANCEL_ID(&List->List) == CancelId) {
            (VOID) RemoveEntryList(&List->InMiniport);
            InsertTailList(&Taken, &List->InMiniport);
            Count++;
        }
        SIM_POISON(&List->List);
    }
    host_leave(&Adapter->Monitor);
    CompleteToFilter(Adapter, &Taken, Status);
    return Count;
}

size_t SimCompleteSends(SIM_ADAPTER *Adapter, size_t Most, NDIS_STATUS Status) {
    return CompleteKept(Adapter, Most, NULL, Status);
}

void SimCancelSends(SIM_ADAPTER *Adapter, PVOID CancelId) {
    if (SimEnterModule(Adapter)) {
        SIM_THREAD Before = SimEnterDriver();
        SimNdisDriver.Handlers.CancelSendNetBufferListsHandler(Adapter->Context, CancelId);
        SimLeaveDriver(Before, "FilterCancelSendNetBufferLists");
        SimLeaveModule(Adapter);
    }
}

VOID NdisFCancelSendNetBufferLists(NDIS_HANDLE Filter, PVOID CancelId) {
    CheckCaller(0, __func__);
    (void)CompleteKept(Filter, CancelId != NULL ? SIZE_MAX : 0, CancelId, NDIS_STATUS_SEND_ABORTED);
}
