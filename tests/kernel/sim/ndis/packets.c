#include "packets.h"

#include <stdlib.h>

#include "headers.h"

/* Before and after a frame, in its MDLs. */
#define SLACK_BYTES 5U

/* An allocation for each, so that the sanitizer sees a read past its end. Only every other one is mapped already. */
static PMDL NewMdl(ULONG Before, const UCHAR *Bytes, ULONG Length, ULONG After, bool Mapped) {
    PMDL Mdl = SimAllocate(sizeof *Mdl + Before + Length + After);
    *Mdl = (MDL){.MdlFlags = Mapped ? MDL_MAPPED_TO_SYSTEM_VA : 0,
                 .MappedSystemVa = Mapped ? Mdl + 1 : NULL,
                 .StartVa = Mdl + 1,
                 .ByteCount = Before + Length + After};
    memcpy((UCHAR *)Mdl->StartVa + Before, Bytes, Length);
    return Mdl;
}

/* The data starts inside the chain's second MDL. A large send has its headers in one. */
static void Scatter(const SIM_PACKET *Packet, PNET_BUFFER Buffer) {
    const SIM_SEND *Send = &Packet->Send;
    PMDL Last = Buffer->MdlChain = NewMdl(SLACK_BYTES, Packet->Bytes, 0, 0, true);
    for (ULONG Done = 0, Count = 0; Count == 0 || Done < Packet->Length; Count++) {
        ULONG Piece = Send->MdlBytes != 0 ? Send->MdlBytes : Packet->Length;
        Piece = Count == 0 && Send->Offload >= SimLsoV1 && Piece < Packet->HeaderBytes ? Packet->HeaderBytes : Piece;
        Piece = Piece < Packet->Length - Done ? Piece : Packet->Length - Done;
        Last = Last->Next = NewMdl(Count == 0 ? SLACK_BYTES : 0, Packet->Bytes + Done, Piece,
                                   Done + Piece == Packet->Length ? SLACK_BYTES : 0, Count % 2 == 0);
        Done += Piece;
    }
    Buffer->CurrentMdl = Buffer->MdlChain->Next;
    Buffer->CurrentMdlOffset = SLACK_BYTES;
    Buffer->DataOffset = 2 * SLACK_BYTES;
    Buffer->DataLength = Packet->Length;
}

SIM_PACKET *SimMakePacket(SIM_SEND Send) {
    SIM_PACKET *Packet = SimAllocate(sizeof *Packet);
    Packet->Send = Send;
    SimCompose(Packet);
    for (ULONG Index = 0; Index <= Send.MoreFrames; Index++) {
        Scatter(Packet, &Packet->Buffers[Index]);
        Packet->Buffers[Index].Next = Index < Send.MoreFrames ? &Packet->Buffers[Index + 1] : NULL;
    }
    PNET_BUFFER_LIST List = &Packet->Own.List;
    List->FirstNetBuffer = Packet->Buffers;
    List->SourceHandle = Packet;
    List->NblFlags = Send.Ipv6 ? 0x400 : 0x200;
    NDIS_GET_NET_BUFFER_LIST_CANCEL_ID(List) = Send.CancelId;
    NET_BUFFER_LIST_INFO(List, NetBufferListHashValue) = (PVOID)(ULONG_PTR)(Send.FromPort + 1);
    NDIS_SWITCH_FORWARDING_DETAIL_NET_BUFFER_LIST_INFO Detail = {0};
    Detail.SourcePortId = Send.Port & 0xffff;
    Detail.SafePacketDataSize = Send.Port != 0 ? 128 : 0;
    NET_BUFFER_LIST_INFO(List, SwitchForwardingDetail) = (PVOID)Detail.AsUINT64;
    Packet->ListAsSent = *List;
    memcpy(Packet->BuffersAsSent, Packet->Buffers, sizeof Packet->Buffers);
    return Packet;
}

void SimFreePacket(SIM_PACKET *Packet) {
    for (ULONG Index = 0; Index <= Packet->Send.MoreFrames; Index++) {
        for (PMDL Mdl = Packet->Buffers[Index].MdlChain, Next = NULL; Mdl != NULL; Mdl = Next) {
            Next = Mdl->Next;
            free(Mdl);
        }
    }
    free(Packet->Bytes);
    free(Packet);
}

ULONG SimWireBytes(const SIM_PACKET *Packet) {
    ULONG Segments = Packet->Send.Offload >= SimLsoV1 ? (Packet->Send.Payload + SIM_MSS - 1) / SIM_MSS : 1;
    return (Packet->Send.MoreFrames + 1) * (Segments * Packet->HeaderBytes + Packet->Send.Payload);
}

UCHAR *SimReadFrame(const NET_BUFFER *Buffer) {
    UCHAR *Frame = SimAllocate((size_t)Buffer->DataLength + 1);
    const MDL *Mdl = Buffer->CurrentMdl;
    for (ULONG Done = 0, Offset = Buffer->CurrentMdlOffset; Done < Buffer->DataLength; Offset = 0, Mdl = Mdl->Next) {
        SimRequire(Mdl != NULL && Offset < Mdl->ByteCount, "corrupt packet: its MDLs are shorter than its length");
        ULONG Piece = Mdl->ByteCount - Offset;
        Piece = Piece < Buffer->DataLength - Done ? Piece : Buffer->DataLength - Done;
        memcpy(Frame + Done, (const UCHAR *)Mdl->StartVa + Offset, Piece);
        Done += Piece;
    }
    return Frame;
}
