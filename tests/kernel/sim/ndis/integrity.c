/* What a filter may change of a packet: nothing of its sender's, and only the marks of a clone. */
#include <stdlib.h>

#include "headers.h"

static bool HaveSameInfo(const NET_BUFFER_LIST *One, const NET_BUFFER_LIST *Other, size_t But) {
    bool Same = One->NblFlags == Other->NblFlags;
    for (size_t Index = 0; Index < MaxNetBufferListInfo; Index++) {
        Same = Same && (Index == But || One->NetBufferListInfo[Index] == Other->NetBufferListInfo[Index]);
    }
    return Same;
}

void SimCheckUntouched(const SIM_PACKET *Packet) {
    const NET_BUFFER_LIST *List = &Packet->Own.List;
    SimRequire(List->ChildRefCount == 0, "a list is given up while it has a clone");
    SimRequire(List->SourceHandle == Packet && List->FirstNetBuffer == Packet->Buffers &&
                   HaveSameInfo(List, &Packet->ListAsSent, TcpLargeSendNetBufferListInfo),
               "the sender's list was changed");
    for (ULONG Index = 0; Index <= Packet->Send.MoreFrames; Index++) {
        const NET_BUFFER *Now = &Packet->Buffers[Index];
        const NET_BUFFER *Sent = &Packet->BuffersAsSent[Index];
        SimRequire(Now->Next == Sent->Next && Now->MdlChain == Sent->MdlChain && Now->DataOffset == Sent->DataOffset &&
                       Now->CurrentMdl == Sent->CurrentMdl && Now->DataLength == Sent->DataLength,
                   "the sender's buffer was changed");
        UCHAR *Frame = SimReadFrame(Now);
        SimRequire(memcmp(Frame, Packet->Bytes, Packet->Length) == 0, "the sender's bytes were changed");
        free(Frame);
    }
}

/* Gives the frame the marks of `Original`. Its IPv4 checksum follows, if that is as it must be. */
static void Unmark(UCHAR *Frame, const UCHAR *Original, SIM_LAYOUT Layout, bool AdapterSums) {
    if (Layout.Tagged) {
        Frame[14] = (UCHAR)((Frame[14] & 0x1f) | (Original[14] & 0xe0));
    }
    if (Layout.IpVersion == 0) {
        return;
    }
    UCHAR *Ip = Frame + Layout.Ip;
    const UCHAR *Before = Original + Layout.Ip;
    if (Layout.IpVersion == 4) {
        SimRequire(AdapterSums ? SimGet16(Ip + 10) == SimGet16(Before + 10)
                               : SimSum(0, Ip, 20) == SimSum(0, Before, 20),
                   "corrupt packet: its IPv4 checksum");
        memcpy(Ip + 10, Before + 10, 2);
    }
    ULONG Dscp = Layout.IpVersion == 4 ? 0x00fc : 0x0fc0;
    SimPut16(Ip, (SimGet16(Ip) & ~Dscp) | (SimGet16(Before) & Dscp));
}

void SimCheckClone(const NET_BUFFER_LIST *Clone) {
    const SIM_PACKET *Packet = (const SIM_PACKET *)Clone->ParentNetBufferList;
    SimRequire(Packet != NULL && Packet->Own.List.ChildRefCount == 1, "a clone is not linked to its original");
    ULONG_PTR Tag = (ULONG_PTR)NET_BUFFER_LIST_INFO(Clone, Ieee8021QNetBufferListInfo);
    ULONG_PTR TagAsSent = (ULONG_PTR)NET_BUFFER_LIST_INFO(&Packet->ListAsSent, Ieee8021QNetBufferListInfo);
    SimRequire(HaveSameInfo(Clone, &Packet->ListAsSent, Ieee8021QNetBufferListInfo) && Tag >> 3 == TagAsSent >> 3,
               "a clone lacks its original's offloads, VLAN, cancel id, hash or source port");
    bool AdapterSums = Packet->Send.Offload >= SimLsoV1 || (Packet->Send.Offload != SimNoOffload && !Packet->Send.Ipv6);
    ULONG Count = 0;
    for (const NET_BUFFER *Buffer = Clone->FirstNetBuffer; Buffer != NULL; Buffer = Buffer->Next, Count++) {
        SimRequire(Buffer->DataLength == Packet->Length, "corrupt packet: its length");
        UCHAR *Frame = SimReadFrame(Buffer);
        Unmark(Frame, Packet->Bytes, SimLayoutOf(Packet->Bytes, Packet->Length), AdapterSums);
        SimRequire(memcmp(Frame, Packet->Bytes, Packet->Length) == 0, "corrupt packet: more than its marks differ");
        free(Frame);
    }
    SimRequire(Count == Packet->Send.MoreFrames + 1, "corrupt packet: a frame is lost");
}
