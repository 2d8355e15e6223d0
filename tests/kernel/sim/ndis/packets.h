/* The sender's side of the simulated NDIS: packets as TCP/IP or a VM makes them, and what became of each. */
#pragma once

#include <ndis.h>

#include "executive.h"

#define SIM_MOST_FRAMES 3
#define SIM_MSS 1400
#define SIM_VLAN_ID 100
/* What a tagged packet has before it is marked. */
#define SIM_OWN_PRIORITY 2

typedef struct SIM_ADAPTER SIM_ADAPTER;
typedef struct SIM_PACKET SIM_PACKET;

typedef enum SIM_OFFLOAD { SimNoOffload, SimChecksumOffload, SimLsoV1, SimLsoV2 } SIM_OFFLOAD;
typedef enum SIM_VLAN { SimUntagged, SimTagOutOfBand, SimTagInFrame } SIM_VLAN;
typedef enum SIM_FRAGMENT { SimWhole, SimFirstFragment, SimLaterFragment } SIM_FRAGMENT;

/* It goes from 10.0.0.1 to 10.0.1.Host, or from fd00::1 to fd00::1xx. */
typedef struct SIM_SEND {
    NDIS_SWITCH_PORT_ID Port;
    ULONG Payload;
    bool Ipv6;
    bool Udp;
    bool Options; /* IPv4 options or an IPv6 extension header, and TCP options. */
    UCHAR Host;
    USHORT FromPort;
    USHORT ToPort;
    UCHAR TrafficClass;
    SIM_OFFLOAD Offload;
    SIM_VLAN Vlan;
    SIM_FRAGMENT Fragment;
    const UCHAR *Raw; /* The whole frame, of `Payload` bytes, in place of all that. */
    ULONG MoreFrames; /* Copies of the first, in the same list. */
    ULONG MdlBytes;   /* 0 for one MDL. */
    PVOID CancelId;
    /* Called as the packet comes back, at up to DISPATCH_LEVEL. It may free the packet. */
    void (*Done)(SIM_PACKET *Packet);
    void *Context;
} SIM_SEND;

typedef enum SIM_OWNER { SimSender, SimFilterDriver, SimMiniport } SIM_OWNER;

/* Any NET_BUFFER_LIST. It is poisoned while the miniport has it, and once its sender has it back. */
typedef struct SIM_LIST {
    NET_BUFFER_LIST List;
    _Atomic SIM_OWNER Owner;
    struct SIM_POOL *Pool; /* NULL for a sender's. */
    bool HasForwardingContext;
    LIST_ENTRY InMiniport;
} SIM_LIST;

struct SIM_PACKET {
    SIM_LIST Own;
    SIM_SEND Send;
    UCHAR *Bytes;
    ULONG Length;
    ULONG HeaderBytes;

    /* These can be read once it has gone down. */
    atomic_bool WentDown;
    long Place; /* Among all that have reached its miniport. */
    bool WasCloned;
    int Dscp; /* Negative if it has none. */
    int Priority;

    atomic_bool Completed;
    NDIS_STATUS Status;
    ULONG LargeSendPayload; /* What LSOv1 has reported. */

    /* NDIS's own. */
    NET_BUFFER_LIST ListAsSent;
    NET_BUFFER Buffers[SIM_MOST_FRAMES];
    NET_BUFFER BuffersAsSent[SIM_MOST_FRAMES];
    SIM_ADAPTER *Adapter;
    NDIS_STATUS MiniportStatus;
    bool ReportedAsDropped;
};

SIM_PACKET *SimMakePacket(SIM_SEND Send);
void SimFreePacket(SIM_PACKET *Packet);

/* What its frames come to after segmentation, with no tag that the adapter adds. */
ULONG SimWireBytes(const SIM_PACKET *Packet);

/* Stops the machine if the list, its buffers or its bytes are not as they were made. */
void SimCheckUntouched(const SIM_PACKET *Packet);

/* Stops the machine unless the clone is its original but for the marks, with an IPv4 checksum that is as right. */
void SimCheckClone(const NET_BUFFER_LIST *Clone);

/* A copy of the frame, which the caller frees. */
UCHAR *SimReadFrame(const NET_BUFFER *Buffer);
