/*
 * libFuzzer's entry for the parser and the marker, which a guest's bytes reach. An input is four bytes that choose the
 * marks, the offloads and the size of the MDLs, and then the frame.
 */
#include <stdlib.h>

#include "frame.h"
#include "headers.h"
#include "mark.h"

#define CHOICES 4
/* The driver reads past no more VLAN tags than this many bytes hold. */
#define LAST_IP_OFFSET 30

int LLVMFuzzerTestOneInput(const uint8_t *Input, size_t Length);

static IOF_MODULE Module;

static bool AreSameEnds(const ioflow_endpoint *One, const ioflow_endpoint *Other) {
    return One->port == Other->port && memcmp(One->address, Other->address, sizeof One->address) == 0;
}

static void CheckParse(const SIM_PACKET *Packet, SIM_LAYOUT Layout) {
    SIM_PACKET *InOnePiece = SimMakePacket((SIM_SEND){.Payload = Packet->Length, .Raw = Packet->Bytes});
    IOF_FRAME Frame;
    IOF_FRAME Whole;
    IofFrameParse(Packet->Buffers, &Frame);
    IofFrameParse(InOnePiece->Buffers, &Whole);
    SimFreePacket(InOnePiece);
    SimRequire(Frame.HeaderBytes == Whole.HeaderBytes && Frame.Fragment == Whole.Fragment &&
                   Frame.DatagramId == Whole.DatagramId && Frame.Connection.protocol == Whole.Connection.protocol &&
                   AreSameEnds(&Frame.Connection.from, &Whole.Connection.from) &&
                   AreSameEnds(&Frame.Connection.to, &Whole.Connection.to),
               "a frame is read differently when it is in pieces");
    SimRequire(Frame.IpVersion == Layout.IpVersion && Frame.Tagged == Layout.Tagged &&
                   (Layout.IpVersion == 0 || Frame.IpOffset == Layout.Ip) && Frame.HeaderBytes <= Packet->Length,
               "a frame's headers are not where the driver finds them");
    SimRequire(IofWireBytes(&Packet->Own.List, &Frame) >= Packet->Length, "a frame is charged less than its length");
}

static void CheckMark(SIM_PACKET *Packet, SIM_LAYOUT Layout, ioflow_mark Mark) {
    PNET_BUFFER_LIST Clone = IofMarkedClone(&Module, &Packet->Own.List, Mark);
    SimCheckClone(Clone);
    UCHAR *Frame = SimReadFrame(Clone->FirstNetBuffer);
    SimRequire(Layout.IpVersion == 0 || SimDscpOf(Frame, Layout) == Mark.dscp, "an IP packet is left unmarked");
    free(Frame);
    (void)IofEndClone(&Module, Clone);
    SimCheckUntouched(Packet);
}

int LLVMFuzzerTestOneInput(const uint8_t *Input, size_t Length) {
    static const uint8_t Empty[CHOICES];
    if (Length < CHOICES) {
        Input = Empty;
        Length = CHOICES;
    }
    if (Module.ListPool == NULL) {
        (void)IofMarkStart(&Module);
    }
    long Before = SimCounted(SimPoolBlock) + SimCounted(SimMdl);
    SIM_PACKET *Packet = SimMakePacket((SIM_SEND){.Payload = (ULONG)(Length - CHOICES),
                                                  .Raw = Input + CHOICES,
                                                  .MdlBytes = Input[0] == 0 ? 0 : Input[0] + (ULONG)Length / 32,
                                                  .Offload = Input[1] & 3,
                                                  .Vlan = Input[1] >> 2 & 1});
    SIM_LAYOUT Layout = SimLayoutOf(Packet->Bytes, Packet->Length);
    Layout.IpVersion = Layout.Ip <= LAST_IP_OFFSET ? Layout.IpVersion : 0;
    CheckParse(Packet, Layout);
    CheckMark(Packet, Layout, (ioflow_mark){Input[2] & 63, Input[3] < 128 ? Input[3] & 7 : IOFLOW_NO_MARK});
    SimFreePacket(Packet);
    SimRequire(SimCounted(SimPoolBlock) + SimCounted(SimMdl) == Before, "leaked pool block or MDL");
    return 0;
}
