#include "frame.h"

/* These bound the time that one frame can take. */
#define IOF_TAG_LIMIT 4
#define IOF_EXTENSION_LIMIT 16

enum { IofTypeIpv4 = 0x0800, IofTypeIpv6 = 0x86dd, IofTypeVlan = 0x8100, IofTypeServiceVlan = 0x88a8 };

enum {
    IofHopByHop = 0,
    IofTcp = 6,
    IofUdp = 17,
    IofRouting = 43,
    IofFragmentHeader = 44,
    IofAuthentication = 51,
    IofDestinationOptions = 60,
    IofSctp = 132
};

static VOID IofCursorSettle(_Inout_ IOF_CURSOR *Cursor) {
    while (Cursor->Left != 0 && Cursor->Mdl != NULL && Cursor->Offset >= MmGetMdlByteCount(Cursor->Mdl)) {
        Cursor->Offset -= MmGetMdlByteCount(Cursor->Mdl);
        Cursor->Mdl = Cursor->Mdl->Next;
    }
}

_Use_decl_annotations_
IOF_CURSOR IofCursorAt(const NET_BUFFER *Buffer) {
    IOF_CURSOR Cursor = {Buffer->CurrentMdl, Buffer->CurrentMdlOffset, Buffer->DataLength};
    IofCursorSettle(&Cursor);
    return Cursor;
}

_Use_decl_annotations_
BOOLEAN IofCursorRead(IOF_CURSOR *Cursor, UCHAR *To, ULONG Length) {
    if (Length > Cursor->Left) {
        return FALSE;
    }
    for (ULONG Done = 0; Done < Length;) {
        if (Cursor->Mdl == NULL) {
            return FALSE;
        }
        ULONG Piece = MmGetMdlByteCount(Cursor->Mdl) - Cursor->Offset;
        Piece = Piece < Length - Done ? Piece : Length - Done;
        if (To != NULL) {
            const UCHAR *From = MmGetSystemAddressForMdlSafe(Cursor->Mdl, NormalPagePriority | MdlMappingNoExecute);
            if (From == NULL) {
                return FALSE;
            }
            RtlCopyMemory(To + Done, From + Cursor->Offset, Piece);
        }
        Done += Piece;
        Cursor->Offset += Piece;
        Cursor->Left -= Piece;
        IofCursorSettle(Cursor);
    }
    return TRUE;
}

static VOID IofSetIpv4Address(_Inout_ ioflow_endpoint *Endpoint, _In_reads_bytes_(4) const UCHAR *Address) {
    Endpoint->address[10] = Endpoint->address[11] = 0xff;
    RtlCopyMemory(Endpoint->address + 12, Address, 4);
}

static VOID IofSetFragment(_Inout_ IOF_FRAME *Frame, _In_ ULONG Offset, _In_ BOOLEAN More, _In_ ULONG Id) {
    Frame->Fragment = Offset != 0 ? IofLaterFragment : More ? IofFirstFragment : IofWhole;
    Frame->DatagramId = Id;
}

/* Each of these three says whether another header can be read after its own. LSOv2 leaves IP's lengths at zero. */
static BOOLEAN IofParseIpv4(_Inout_ IOF_CURSOR *Cursor, _Inout_ IOF_FRAME *Frame) {
    UCHAR Header[20];
    if (!IofCursorRead(Cursor, Header, sizeof Header) || Header[0] >> 4 != 4 || (Header[0] & 0xf) < 5) {
        return FALSE;
    }
    Frame->IpVersion = 4;
    Frame->Connection.protocol = Header[9];
    IofSetIpv4Address(&Frame->Connection.from, Header + 12);
    IofSetIpv4Address(&Frame->Connection.to, Header + 16);
    IofSetFragment(Frame, IofReadBig16(Header + 6) & 0x1fffU, (Header[6] & 0x20) != 0,
                   (ULONG)Header[9] << 16 | IofReadBig16(Header + 4));
    return IofCursorRead(Cursor, NULL, 4 * (Header[0] & 0xfU) - (ULONG)sizeof Header) &&
           Frame->Fragment != IofLaterFragment;
}

static BOOLEAN IofParseIpv6(_Inout_ IOF_CURSOR *Cursor, _Inout_ IOF_FRAME *Frame) {
    UCHAR Header[40];
    if (!IofCursorRead(Cursor, Header, sizeof Header) || Header[0] >> 4 != 6) {
        return FALSE;
    }
    Frame->IpVersion = 6;
    Frame->Connection.protocol = Header[6];
    RtlCopyMemory(Frame->Connection.from.address, Header + 8, 16);
    RtlCopyMemory(Frame->Connection.to.address, Header + 24, 16);
    return TRUE;
}

static BOOLEAN IofParseExtension(_Inout_ IOF_CURSOR *Cursor, _Inout_ IOF_FRAME *Frame) {
    UCHAR Kind = Frame->Connection.protocol;
    UCHAR Header[8];
    if (!IofCursorRead(Cursor, Header, sizeof Header)) {
        return FALSE;
    }
    Frame->Connection.protocol = Header[0];
    if (Kind == IofFragmentHeader) {
        IofSetFragment(Frame, IofReadBig16(Header + 2) >> 3, Header[3] & 1,
                       (ULONG)IofReadBig16(Header + 4) << 16 | IofReadBig16(Header + 6));
        return Frame->Fragment != IofLaterFragment;
    }
    return IofCursorRead(Cursor, NULL, Header[1] * (Kind == IofAuthentication ? 4U : 8U));
}

static BOOLEAN IofIsAtExtension(_In_ const IOF_FRAME *Frame) {
    UCHAR Kind = Frame->Connection.protocol;
    return Kind == IofAuthentication ||
           (Frame->IpVersion == 6 &&
            (Kind == IofHopByHop || Kind == IofRouting || Kind == IofFragmentHeader || Kind == IofDestinationOptions));
}

static VOID IofParseTransport(_Inout_ IOF_CURSOR *Cursor, _Inout_ IOF_FRAME *Frame) {
    UCHAR Protocol = Frame->Connection.protocol;
    UCHAR Header[20];
    if ((Protocol != IofTcp && Protocol != IofUdp && Protocol != IofSctp) || !IofCursorRead(Cursor, Header, 4)) {
        return;
    }
    Frame->Connection.from.port = IofReadBig16(Header);
    Frame->Connection.to.port = IofReadBig16(Header + 2);
    if (Protocol == IofUdp) {
        (VOID) IofCursorRead(Cursor, NULL, 4);
    } else if (Protocol == IofTcp && IofCursorRead(Cursor, Header + 4, sizeof Header - 4) && Header[12] >> 4 > 5) {
        (VOID) IofCursorRead(Cursor, NULL, 4U * (Header[12] >> 4) - (ULONG)sizeof Header);
    }
}

/* Returns the EtherType, or 0 if there is none. */
static USHORT IofParseEthernet(_Inout_ IOF_CURSOR *Cursor, _Inout_ IOF_FRAME *Frame) {
    UCHAR Header[IOF_ETHERNET_BYTES];
    USHORT Type = IofCursorRead(Cursor, Header, sizeof Header) ? IofReadBig16(Header + 12) : 0;
    for (ULONG Tags = 0; Tags < IOF_TAG_LIMIT && (Type == IofTypeVlan || Type == IofTypeServiceVlan); Tags++) {
        if (!IofCursorRead(Cursor, Header, 4)) {
            return 0;
        }
        Frame->Tagged = TRUE;
        Type = IofReadBig16(Header + 2);
    }
    return Type;
}

_Use_decl_annotations_
VOID IofFrameParse(const NET_BUFFER *Buffer, IOF_FRAME *Frame) {
    RtlZeroMemory(Frame, sizeof *Frame);
    IOF_CURSOR Cursor = IofCursorAt(Buffer);
    USHORT Type = IofParseEthernet(&Cursor, Frame);
    Frame->IpOffset = Buffer->DataLength - Cursor.Left;
    BOOLEAN More =
        (Type == IofTypeIpv4 && IofParseIpv4(&Cursor, Frame)) || (Type == IofTypeIpv6 && IofParseIpv6(&Cursor, Frame));
    for (ULONG Count = 0; More && Count < IOF_EXTENSION_LIMIT && IofIsAtExtension(Frame); Count++) {
        More = IofParseExtension(&Cursor, Frame);
    }
    if (More) {
        IofParseTransport(&Cursor, Frame);
    }
    Frame->HeaderBytes = Buffer->DataLength - Cursor.Left;
}

/* Both versions of LSO keep it in the same bits, and so does UDP's offload, in the slot that it shares with RSC. */
_Use_decl_annotations_
ULONG IofSegmentBytes(const NET_BUFFER_LIST *List, const IOF_FRAME *Frame) {
    NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO Large;
    Large.Value = NET_BUFFER_LIST_INFO(List, Frame->Connection.protocol == IofUdp ? TcpRecvSegCoalesceInfo
                                                                                  : TcpLargeSendNetBufferListInfo);
    return Large.LsoV2Transmit.MSS;
}

_Use_decl_annotations_
ULONG IofWireBytes(const NET_BUFFER_LIST *List, const IOF_FRAME *First) {
    ULONG64 Bytes = 0;
    for (const NET_BUFFER *Buffer = List->FirstNetBuffer; Buffer != NULL; Buffer = Buffer->Next) {
        Bytes += Buffer->DataLength;
    }
    ULONG Segment = IofSegmentBytes(List, First);
    if (Segment != 0 && Bytes > First->HeaderBytes) {
        Bytes += (Bytes - First->HeaderBytes - 1) / Segment * First->HeaderBytes;
    }
    return Bytes < MAXULONG ? (ULONG)Bytes : MAXULONG;
}
