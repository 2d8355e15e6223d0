/* Ethernet, IP, TCP and UDP, written apart from the driver's parser so that the two do not share a mistake. */
#pragma once

#include "packets.h"

#define SIM_MOST_HEADER_BYTES 128

enum { SimTcp = 6, SimUdp = 17 };

/* Of a frame. With no whole IP header, the version is 0. */
typedef struct SIM_LAYOUT {
    bool Tagged;
    int IpVersion;
    ULONG Ip;
} SIM_LAYOUT;

SIM_LAYOUT SimLayoutOf(const UCHAR *Frame, ULONG Length);

/* Sets the packet's bytes, and what its list asks of the adapter. */
void SimCompose(SIM_PACKET *Packet);

/* The one's complement sum of RFC 1071, continued from `Sum`. */
USHORT SimSum(ULONG Sum, const UCHAR *Bytes, size_t Length);

/* Where the checksum of a TCP or UDP header is. */
static inline ULONG SimChecksumOffset(bool Udp) {
    return Udp ? 6 : 16;
}

static inline USHORT SimGet16(const UCHAR *At) {
    return (USHORT)(At[0] << 8 | At[1]);
}

static inline void SimPut16(UCHAR *At, ULONG Value) {
    At[0] = (UCHAR)(Value >> 8);
    At[1] = (UCHAR)Value;
}

/* Negative if the frame has none. */
static inline int SimDscpOf(const UCHAR *Frame, SIM_LAYOUT Layout) {
    return Layout.IpVersion == 0 ? -1 : SimGet16(Frame + Layout.Ip) >> (Layout.IpVersion == 4 ? 2 : 6) & 0x3f;
}
