#include "send.h"

#include "classifier.h"
#include "connection.h"
#include "mark.h"
#include "packet.h"
#include "queue.h"
#include "source.h"

/* What one call from above sends down by itself. */
typedef struct IOF_ARRIVALS {
    NDIS_PORT_NUMBER Port;
    ULONG SendFlags;
    LIST_ENTRY Passed;
    /* None of the passed could overtake a packet of its connection, nor be overtaken by one. */
    BOOLEAN InOrder;
    PNET_BUFFER_LIST Ungoverned;
    PNET_BUFFER_LIST *LastUngoverned;
} IOF_ARRIVALS;

/* [device] NULL for a list that is to go around the queues. */
_IRQL_requires_(DISPATCH_LEVEL)
static IOF_PACKET *IofPacketOf(_Inout_ IOF_MODULE *Module, _In_ PNET_BUFFER_LIST List) {
    IOF_SOURCE *Source = IofSourceFind(
        Module, Module->Switch != NULL ? NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(List)->SourcePortId : 0);
    if (Source == NULL || List->FirstNetBuffer == NULL) {
        ioflow_count_bypass(Module->Core, Source == NULL ? IOFLOW_BYPASS_UNRESOLVED : IOFLOW_BYPASS_NO_DATA, 1);
        return NULL;
    }
    if (Source->External) {
        return NULL;
    }
    /* NDIS requires that the frames of one list be of one connection. */
    IOF_FRAME Frame;
    IofFrameParse(List->FirstNetBuffer, &Frame);
    IOF_CONNECTION *Connection = IofConnectionOf(Module, Source, &Frame);
    IOF_PACKET *Packet =
        Connection != NULL ? IofPacketBegin(Module, List, Connection, IofWireBytes(List, &Frame)) : NULL;
    if (Packet == NULL) {
        ioflow_count_bypass(Module->Core, IOFLOW_BYPASS_NO_MEMORY, 1);
    }
    return Packet;
}

/* [device] */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofAdmit(_Inout_ IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST List, _Inout_ IOF_ARRIVALS *Arrivals) {
    IOF_PACKET *Packet = IofPacketOf(Module, List);
    if (Packet == NULL) {
        *Arrivals->LastUngoverned = List;
        Arrivals->LastUngoverned = &List->Next;
        return;
    }
    Packet->Port = Arrivals->Port;
    /* The other flags describe this call, or its chain as a whole. */
    Packet->SendFlags = Arrivals->SendFlags & NDIS_SEND_FLAGS_CHECK_FOR_LOOPBACK;
    if (Packet->Connection->Core == NULL) {
        IofClassifierAwait(Module, Packet);
    } else if (IofPacketSubmit(Module, Packet)) {
        InsertTailList(&Arrivals->Passed, &Packet->Link);
        Arrivals->InOrder = Arrivals->InOrder && Packet->Connection->LastRound <= Module->RoundsDone;
    } else {
        Arrivals->InOrder = FALSE;
    }
}

_Use_decl_annotations_
VOID IofSend(NDIS_HANDLE Context, PNET_BUFFER_LIST Lists, NDIS_PORT_NUMBER Port, ULONG Flags) {
    IOF_MODULE *Module = Context;
    IOF_ARRIVALS Arrivals = {.Port = Port, .SendFlags = Flags, .InOrder = TRUE};
    InitializeListHead(&Arrivals.Passed);
    Arrivals.LastUngoverned = &Arrivals.Ungoverned;
    LONG Count = 0;

    IofQueueLock(Module);
    for (; Lists != NULL; Count++) {
        PNET_BUFFER_LIST List = Lists;
        Lists = List->Next;
        List->Next = NULL;
        if (Module->Running) {
            IofAdmit(Module, List, &Arrivals);
        } else {
            IofRefuse(Module, List, NDIS_STATUS_PAUSED);
        }
    }
    InterlockedExchangeAdd(&Module->Busy, Count + 1);
    while (!Arrivals.InOrder && !IsListEmpty(&Arrivals.Passed)) {
        IofPacketRelease(Module, CONTAINING_RECORD(RemoveHeadList(&Arrivals.Passed), IOF_PACKET, Link));
    }
    if (IsListEmpty(&Arrivals.Passed)) {
        IofQueueUnlock(Module);
    } else {
        /* Draining first could complete a list, whose sender's next would then overtake these. */
        IofPacketsDepart(Module, &Arrivals.Passed);
        IofQueueUnlockQuietly(Module);
        IofQueueTransmit(Module, &Arrivals.Passed, Flags);
    }
    if (Arrivals.Ungoverned != NULL) {
        NdisFSendNetBufferLists(Module->Filter, Arrivals.Ungoverned, Port, Flags);
    }
    InterlockedDecrement(&Module->Busy);
}

_Use_decl_annotations_
VOID IofSendComplete(NDIS_HANDLE Context, PNET_BUFFER_LIST Lists, ULONG Flags) {
    IOF_MODULE *Module = Context;
    LONG Count = 0;
    for (PNET_BUFFER_LIST *Place = &Lists; *Place != NULL; Place = &(*Place)->Next, Count++) {
        if ((*Place)->SourceHandle == Module->Filter) {
            PNET_BUFFER_LIST Next = (*Place)->Next;
            *Place = IofEndClone(Module, *Place);
            (*Place)->Next = Next;
        }
    }
    IofQueueLock(Module);
    for (const NET_BUFFER_LIST *List = Lists; List != NULL; List = List->Next) {
        IofPacketComplete(Module, List);
    }
    IofQueueUnlock(Module);
    NdisFSendNetBufferListsComplete(Module->Filter, Lists, Flags);
    InterlockedExchangeAdd(&Module->Busy, -Count);
}

/* A clone has its original's id, so the drivers below find it too. */
_Use_decl_annotations_
VOID IofCancelSend(NDIS_HANDLE Context, PVOID CancelId) {
    IOF_MODULE *Module = Context;
    InterlockedIncrement(&Module->Busy);
    if (CancelId != NULL) {
        IofQueueLock(Module);
        IofPacketsWithdraw(Module, CancelId, NULL, NDIS_STATUS_SEND_ABORTED);
        IofQueueUnlock(Module);
    }
    NdisFCancelSendNetBufferLists(Module->Filter, CancelId);
    InterlockedDecrement(&Module->Busy);
}
