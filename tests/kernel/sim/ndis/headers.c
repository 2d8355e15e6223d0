#include "headers.h"

#define DATAGRAM_ID 0x1234

SIM_LAYOUT SimLayoutOf(const UCHAR *Frame, ULONG Length) {
    ULONG Type = 12;
    while (Type + 6 <= Length && (SimGet16(Frame + Type) == 0x8100 || SimGet16(Frame + Type) == 0x88a8)) {
        Type += 4;
    }
    SIM_LAYOUT Layout = {.Tagged = Type != 12, .Ip = Type + 2};
    if (Layout.Ip + 20 <= Length && SimGet16(Frame + Type) == 0x0800 && Frame[Layout.Ip] >= 0x45 &&
        Frame[Layout.Ip] <= 0x4f) {
        Layout.IpVersion = 4;
    } else if (Layout.Ip + 40 <= Length && SimGet16(Frame + Type) == 0x86dd && Frame[Layout.Ip] >> 4 == 6) {
        Layout.IpVersion = 6;
    }
    return Layout;
}

USHORT SimSum(ULONG Sum, const UCHAR *Bytes, size_t Length) {
    for (size_t Index = 0; Index < Length; Index++) {
        Sum += Index % 2 == 0 ? (ULONG)Bytes[Index] << 8 : Bytes[Index];
    }
    while (Sum > 0xffff) {
        Sum = (Sum & 0xffff) + (Sum >> 16);
    }
    return (USHORT)Sum;
}

/* Each of these writes a header on zeros, and returns its length. */
static ULONG PutEthernet(UCHAR *At, const SIM_SEND *Send) {
    memcpy(At, (const UCHAR[]){2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}, 12);
    ULONG Type = 12;
    if (Send->Vlan == SimTagInFrame) {
        SimPut16(At + 12, 0x8100);
        SimPut16(At + 14, SIM_OWN_PRIORITY << 13 | SIM_VLAN_ID);
        Type += 4;
    }
    SimPut16(At + Type, Send->Ipv6 ? 0x86dd : 0x0800);
    return Type + 2;
}

static ULONG PutIpv4(UCHAR *At, const SIM_SEND *Send, ULONG Following) {
    ULONG Length = Send->Options ? 24 : 20;
    At[0] = (UCHAR)(0x40 | Length / 4);
    At[1] = Send->TrafficClass;
    SimPut16(At + 2, Send->Offload == SimLsoV2 ? 0 : Length + Following);
    SimPut16(At + 4, DATAGRAM_ID);
    SimPut16(At + 6, (const ULONG[]){0x4000, 0x2000, 185}[Send->Fragment]);
    At[8] = 128;
    At[9] = Send->Udp ? SimUdp : SimTcp;
    memcpy(At + 12, (const UCHAR[]){10, 0, 0, 1, 10, 0, 1, Send->Host, 1, 1, 1, 0}, Length - 12);
    SimPut16(At + 10, Send->Offload == SimNoOffload ? ~(ULONG)SimSum(0, At, Length) : 0);
    return Length;
}

static ULONG PutIpv6(UCHAR *At, const SIM_SEND *Send, ULONG Following) {
    SimPut16(At, 0x6000U | (ULONG)Send->TrafficClass << 4 | 0xa);
    SimPut16(At + 2, 0xbcde);
    At[7] = 128;
    At[8] = At[24] = 0xfd;
    At[23] = At[38] = 1;
    At[39] = Send->Host;
    UCHAR *Next = At + 6;
    ULONG Length = 40;
    if (Send->Options) {
        *Next = 60;
        Next = memcpy(At + Length, (const UCHAR[]){0, 0, 1, 4}, 4);
        Length += 8;
    }
    if (Send->Fragment != SimWhole) {
        *Next = 44;
        Next = At + Length;
        SimPut16(Next + 2, Send->Fragment == SimFirstFragment ? 1 : 185 << 3);
        SimPut16(Next + 6, DATAGRAM_ID);
        Length += 8;
    }
    *Next = Send->Udp ? SimUdp : SimTcp;
    SimPut16(At + 4, Send->Offload == SimLsoV2 ? 0 : Length - 40 + Following);
    return Length;
}

/* With an offload the checksum is the pseudo-header's sum, and for a large send that leaves out the length. */
static void PutTransport(UCHAR *At, ULONG Length, const UCHAR *Ip, const SIM_SEND *Send) {
    SimPut16(At, Send->FromPort);
    SimPut16(At + 2, Send->ToPort);
    if (Send->Udp) {
        SimPut16(At + 4, Length + Send->Payload);
    } else {
        At[12] = (UCHAR)(Length / 4 << 4);
        At[13] = 0x10;
        SimPut16(At + 14, 0xffff);
        memset(At + 20, 1, Length - 20);
    }
    ULONG Counted = (Send->Udp ? SimUdp : SimTcp) + (Send->Offload >= SimLsoV1 ? 0 : Length + Send->Payload);
    USHORT Pseudo = Send->Ipv6 ? SimSum(Counted, Ip + 8, 32) : SimSum(Counted, Ip + 12, 8);
    SimPut16(At + SimChecksumOffset(Send->Udp),
             Send->Offload == SimNoOffload ? ~(ULONG)SimSum(Pseudo, At, Length + Send->Payload) : Pseudo);
}

static void AskAdapter(PNET_BUFFER_LIST List, const SIM_SEND *Send, ULONG Transport) {
    NDIS_TCP_IP_CHECKSUM_NET_BUFFER_LIST_INFO Checksums = {.Value = NULL};
    NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO Large = {.Value = NULL};
    NDIS_NET_BUFFER_LIST_8021Q_INFO Tag = {.Value = NULL};
    if (Send->Offload == SimChecksumOffload) {
        Checksums.Transmit.IsIPv4 = Checksums.Transmit.IpHeaderChecksum = !Send->Ipv6;
        Checksums.Transmit.IsIPv6 = Send->Ipv6;
        Checksums.Transmit.TcpChecksum = !Send->Udp;
        Checksums.Transmit.UdpChecksum = Send->Udp;
        Checksums.Transmit.TcpHeaderOffset = Transport & 0x3ff;
    } else if (Send->Offload != SimNoOffload) {
        Large.LsoV2Transmit.MSS = SIM_MSS;
        Large.LsoV2Transmit.TcpHeaderOffset = Transport & 0x3ff;
        Large.LsoV2Transmit.Type = Send->Offload == SimLsoV2;
        Large.LsoV2Transmit.IPVersion = Send->Ipv6;
    }
    if (Send->Vlan == SimTagOutOfBand) {
        Tag.TagHeader.UserPriority = SIM_OWN_PRIORITY;
        Tag.TagHeader.VlanId = SIM_VLAN_ID;
    }
    NET_BUFFER_LIST_INFO(List, TcpIpChecksumNetBufferListInfo) = Checksums.Value;
    NET_BUFFER_LIST_INFO(List, TcpLargeSendNetBufferListInfo) = Large.Value;
    NET_BUFFER_LIST_INFO(List, Ieee8021QNetBufferListInfo) = Tag.Value;
}

/* No run of it repeats soon, so bytes that are moved show. */
static void PutPayload(UCHAR *At, ULONG Length) {
    for (ULONG Index = 0; Index < Length && Index < 251; Index++) {
        At[Index] = (UCHAR)Index;
    }
    for (ULONG Done = 251; Done < Length; Done *= 2) {
        memcpy(At + Done, At, Done < Length - Done ? Done : Length - Done);
    }
}

void SimCompose(SIM_PACKET *Packet) {
    const SIM_SEND *Send = &Packet->Send;
    UCHAR *Bytes = Packet->Bytes = SimAllocate(SIM_MOST_HEADER_BYTES + (size_t)Send->Payload);
    ULONG Transport = 0;
    if (Send->Raw != NULL) {
        memcpy(Bytes, Send->Raw, Send->Payload);
    } else {
        ULONG Last = Send->Fragment == SimLaterFragment ? 0 : Send->Udp ? 8 : Send->Options ? 32 : 20;
        ULONG Ip = PutEthernet(Bytes, Send);
        Transport = Ip + (Send->Ipv6 ? PutIpv6 : PutIpv4)(Bytes + Ip, Send, Last + Send->Payload);
        Packet->HeaderBytes = Transport + Last;
        PutPayload(Bytes + Packet->HeaderBytes, Send->Payload);
        if (Last != 0) {
            PutTransport(Bytes + Transport, Last, Bytes + Ip, Send);
        }
    }
    Packet->Length = Packet->HeaderBytes + Send->Payload;
    AskAdapter(&Packet->Own.List, Send, Transport);
}
