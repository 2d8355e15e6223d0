#include "packet.h"

#include "connection.h"

#define IOF_SPARE_LIMIT 2048

_Use_decl_annotations_
IOF_PACKET *IofPacketBegin(IOF_MODULE *Module, PNET_BUFFER_LIST List, IOF_CONNECTION *Connection, ULONG Bytes) {
    IOF_PACKET *Packet = NULL;
    if (IsListEmpty(&Module->Spares)) {
        Packet = IofAllocate(sizeof *Packet);
    } else {
        Packet = CONTAINING_RECORD(RemoveHeadList(&Module->Spares), IOF_PACKET, Link);
        Module->SpareCount--;
    }
    if (Packet == NULL) {
        IofConnectionDereference(Module, Connection);
        return NULL;
    }
    const ioflow_request Core = {.operation = IOFLOW_WRITE, .length = Bytes, .mark = {IOFLOW_NO_MARK, IOFLOW_NO_MARK}};
    Packet->Core = Core;
    Packet->List = List;
    Packet->Connection = Connection;
    InsertTailList(&Module->Kept, &Packet->InKept);
    return Packet;
}

/* The packet is in none of the driver's lists. */
_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofPacketEnd(_Inout_ IOF_MODULE *Module, _In_ IOF_PACKET *Packet) {
    if (Packet->Core.handle != NULL && !ioflow_cancel(Module->Core, &Packet->Core, Module->NowNs)) {
        ioflow_complete(Module->Core, &Packet->Core, Packet->Core.length, Module->NowNs);
    }
    IofConnectionDereference(Module, Packet->Connection);
    if (Module->SpareCount < IOF_SPARE_LIMIT) {
        Module->SpareCount++;
        InsertHeadList(&Module->Spares, &Packet->Link);
    } else {
        IofFree(Packet);
    }
}

_Use_decl_annotations_
VOID IofRefuse(IOF_MODULE *Module, PNET_BUFFER_LIST List, NDIS_STATUS Status) {
    List->Status = Status;
    List->Next = Module->Refused;
    Module->Refused = List;
}

_IRQL_requires_(DISPATCH_LEVEL)
static VOID IofPacketRefuse(_Inout_ IOF_MODULE *Module, _In_ IOF_PACKET *Packet, _In_ NDIS_STATUS Status) {
    (VOID) RemoveEntryList(&Packet->InKept);
    IofRefuse(Module, Packet->List, Status);
    IofPacketEnd(Module, Packet);
}

_Use_decl_annotations_
VOID IofPacketRelease(IOF_MODULE *Module, IOF_PACKET *Packet) {
    if (Packet->Core.verdict != IOFLOW_PASSED) {
        IofPacketRefuse(Module, Packet, NDIS_STATUS_FAILURE);
        return;
    }
    Packet->State = IofReady;
    Packet->Connection->LastRound = Module->RoundsBegun + 1;
    InsertTailList(&Module->Ready, &Packet->Link);
}

_Use_decl_annotations_
BOOLEAN IofPacketSubmit(IOF_MODULE *Module, IOF_PACKET *Packet) {
    Packet->State = IofHeld;
    Packet->Core.handle = Packet->Connection->Core;
    if (!ioflow_submit(Module->Core, &Packet->Core, Module->NowNs)) {
        return FALSE;
    }
    if (Packet->Core.verdict == IOFLOW_PASSED) {
        return TRUE;
    }
    IofPacketRelease(Module, Packet);
    return FALSE;
}

static IOF_PACKET **IofBucketBelow(_In_ IOF_MODULE *Module, _In_ const NET_BUFFER_LIST *List) {
    return &Module->Below[IofMix(0, (ULONG_PTR)List) % IOF_PACKET_BUCKETS];
}

_Use_decl_annotations_
VOID IofPacketsDepart(IOF_MODULE *Module, const LIST_ENTRY *Packets) {
    for (PLIST_ENTRY Link = Packets->Flink; Link != Packets; Link = Link->Flink) {
        IOF_PACKET *Packet = CONTAINING_RECORD(Link, IOF_PACKET, Link);
        IOF_PACKET **Bucket = IofBucketBelow(Module, Packet->List);
        (VOID) RemoveEntryList(&Packet->InKept);
        Packet->NextBelow = *Bucket;
        *Bucket = Packet;
    }
}

_Use_decl_annotations_
VOID IofPacketComplete(IOF_MODULE *Module, const NET_BUFFER_LIST *List) {
    IOF_PACKET **Place = IofBucketBelow(Module, List);
    while (*Place != NULL && (*Place)->List != List) {
        Place = &(*Place)->NextBelow;
    }
    IOF_PACKET *Packet = *Place;
    if (Packet != NULL) {
        *Place = Packet->NextBelow;
        IofPacketEnd(Module, Packet);
    }
}

/* The newest first: a flow's first packet has paid its buckets, and as it left the next would pay too. */
_Use_decl_annotations_
VOID IofPacketsWithdraw(IOF_MODULE *Module, PVOID CancelId, const IOF_SOURCE *Source, NDIS_STATUS Status) {
    for (PLIST_ENTRY Link = Module->Kept.Blink; Link != &Module->Kept;) {
        IOF_PACKET *Packet = CONTAINING_RECORD(Link, IOF_PACKET, InKept);
        Link = Link->Blink;
        if ((CancelId != NULL && NDIS_GET_NET_BUFFER_LIST_CANCEL_ID(Packet->List) != CancelId) ||
            (Source != NULL && Packet->Connection->Source != Source)) {
            continue;
        }
        if (Packet->State != IofHeld) {
            (VOID) RemoveEntryList(&Packet->Link);
        }
        Packet->Connection->Source->WaitingPackets -= Packet->State == IofWaiting ? 1 : 0;
        IofPacketRefuse(Module, Packet, Status);
    }
}
