/* An adapter's offloads: checksums, segmentation and the 802.1Q tag. */
#include <stdlib.h>

#include "headers.h"
#include "stack.h"

#define TAG_BYTES 4

static void Emit(const SIM_ADAPTER *Adapter, const NET_BUFFER_LIST *List, const UCHAR *Frame, ULONG Length) {
    NDIS_NET_BUFFER_LIST_8021Q_INFO Tag = {.Value = NET_BUFFER_LIST_INFO(List, Ieee8021QNetBufferListInfo)};
    if (Tag.Value == NULL) {
        Adapter->Tap(Frame, Length);
        return;
    }
    UCHAR *Tagged = memcpy(SimAllocate((size_t)Length + TAG_BYTES), Frame, 12);
    SimPut16(Tagged + 12, 0x8100);
    SimPut16(Tagged + 14, (ULONG)Tag.TagHeader.UserPriority << 13 | Tag.TagHeader.VlanId);
    memcpy(Tagged + 12 + TAG_BYTES, Frame + 12, Length - 12);
    Adapter->Tap(Tagged, Length + TAG_BYTES);
    free(Tagged);
}

/* As hardware does, it sums over the field too, so what the sender has left there counts. */
static void FillChecksum(UCHAR *Field, const UCHAR *Covered, ULONG Length, ULONG Extra) {
    SimPut16(Field, ~(ULONG)SimSum(Extra, Covered, Length));
}

static void FillIpv4Checksum(UCHAR *Ip) {
    FillChecksum(Ip + 10, Ip, 4U * (Ip[0] & 0xf), 0);
}

static void Segment(const SIM_ADAPTER *Adapter, const NET_BUFFER_LIST *List, const UCHAR *Whole) {
    const NET_BUFFER *Buffer = List->FirstNetBuffer;
    NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO Large = {
        .Value = NET_BUFFER_LIST_INFO(List, TcpLargeSendNetBufferListInfo)};
    SIM_LAYOUT Layout = SimLayoutOf(Whole, Buffer->DataLength);
    ULONG Tcp = Large.LsoV2Transmit.TcpHeaderOffset;
    ULONG Headers = Tcp + 4U * (Whole[Tcp + 12] >> 4);
    SimRequire(Buffer->CurrentMdl->ByteCount - Buffer->CurrentMdlOffset >= Headers,
               "a large send's headers are not in one MDL");
    for (ULONG Done = 0, Payload = Buffer->DataLength - Headers; Done < Payload; Done += SIM_MSS) {
        UCHAR Frame[SIM_MOST_HEADER_BYTES + SIM_MSS];
        ULONG Length = Headers + (Payload - Done < SIM_MSS ? Payload - Done : SIM_MSS);
        memcpy(Frame, Whole, Headers);
        memcpy(Frame + Headers, Whole + Headers + Done, Length - Headers);
        UCHAR *Ip = Frame + Layout.Ip;
        if (Layout.IpVersion == 4) {
            SimPut16(Ip + 2, Length - Layout.Ip);
            SimPut16(Ip + 4, SimGet16(Ip + 4) + Done / SIM_MSS);
            FillIpv4Checksum(Ip);
        } else {
            SimPut16(Ip + 4, Length - Layout.Ip - 40);
        }
        SimPut16(Frame + Tcp + 6, Done);
        FillChecksum(Frame + Tcp + SimChecksumOffset(false), Frame + Tcp, Length - Tcp, Length - Tcp);
        Emit(Adapter, List, Frame, Length);
    }
}

void SimTransmit(const SIM_ADAPTER *Adapter, const NET_BUFFER_LIST *List) {
    NDIS_TCP_IP_CHECKSUM_NET_BUFFER_LIST_INFO Asked = {.Value =
                                                           NET_BUFFER_LIST_INFO(List, TcpIpChecksumNetBufferListInfo)};
    for (const NET_BUFFER *Buffer = List->FirstNetBuffer; Buffer != NULL; Buffer = Buffer->Next) {
        UCHAR *Frame = SimReadFrame(Buffer);
        if (Asked.Transmit.IpHeaderChecksum) {
            FillIpv4Checksum(Frame + SimLayoutOf(Frame, Buffer->DataLength).Ip);
        }
        if (Asked.Transmit.TcpChecksum || Asked.Transmit.UdpChecksum) {
            UCHAR *Transport = Frame + Asked.Transmit.TcpHeaderOffset;
            FillChecksum(Transport + SimChecksumOffset(Asked.Transmit.UdpChecksum), Transport,
                         Buffer->DataLength - Asked.Transmit.TcpHeaderOffset, 0);
        }
        if (NET_BUFFER_LIST_INFO(List, TcpLargeSendNetBufferListInfo) != NULL) {
            Segment(Adapter, List, Frame);
        } else {
            Emit(Adapter, List, Frame, Buffer->DataLength);
        }
        free(Frame);
    }
}
