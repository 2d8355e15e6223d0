/* Reads an Ethernet frame's headers. Any bytes are safe, even if a guest changes them meanwhile: each is read once. */
#pragma once

#include "objects.h"

#define IOF_ETHERNET_BYTES 14

/* A place in a NET_BUFFER's data. While any is left, it is inside its MDL. */
typedef struct IOF_CURSOR {
    PMDL Mdl;
    ULONG Offset;
    ULONG Left;
} IOF_CURSOR;

typedef enum IOF_FRAGMENT { IofWhole, IofFirstFragment, IofLaterFragment } IOF_FRAGMENT;

typedef struct IOF_FRAME {
    BOOLEAN Tagged;  /* It has a VLAN tag among its bytes. */
    UCHAR IpVersion; /* 0 unless it has the whole fixed part of an IP header, at IpOffset. */
    ULONG IpOffset;
    ULONG HeaderBytes; /* As far as they are understood, TCP's options included. At most the frame's length. */
    IOF_FRAGMENT Fragment;
    ULONG DatagramId;
    ioflow_connection Connection;
} IOF_FRAME;

IOF_CURSOR IofCursorAt(_In_ const NET_BUFFER *Buffer);

/* Skips the bytes if `To` is NULL. False if there are too few, or they cannot be mapped. */
_IRQL_requires_max_(DISPATCH_LEVEL)
BOOLEAN IofCursorRead(_Inout_ IOF_CURSOR *Cursor, _Out_writes_bytes_opt_(Length) UCHAR *To, _In_ ULONG Length);

_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofFrameParse(_In_ const NET_BUFFER *Buffer, _Out_ IOF_FRAME *Frame);

/* The payload of each frame into which the adapter will cut this one; 0 if it will not. */
ULONG IofSegmentBytes(_In_ const NET_BUFFER_LIST *List, _In_ const IOF_FRAME *Frame);

/* The bytes of all the frames that the list will become, given the first. A large send repeats its headers. */
ULONG IofWireBytes(_In_ const NET_BUFFER_LIST *List, _In_ const IOF_FRAME *First);

static inline USHORT IofReadBig16(_In_reads_bytes_(2) const UCHAR *Bytes) {
    return (USHORT)(Bytes[0] << 8 | Bytes[1]);
}
