/*
 * The driver's objects. A module sits on one adapter or switch, and is one device of the core. It has a source for each
 * switch port, or one for the whole adapter; a source has connections, which are the core's handles; and a packet is
 * one NET_BUFFER_LIST from above.
 *
 *                    new connection              over its rate
 *   IofSend --+--> waiting --the classifier--+--> held --+--> ready --> below --> completed upward
 *             +------------------------------+-----------+               ^
 *             +--nothing of its connection is ahead of it----------------+
 *
 * A packet that is waiting, held or ready is kept: a pause, a cancellation or a disconnection returns it.
 *
 * Locks, in the order in which they are taken:
 *   [control]  The core's control lock, one for the driver.
 *   [device]   One spin lock per module. Nothing is passed up or down under it.
 * Fields marked [fixed] never change, and volatile ones are read with no lock. All of it is nonpaged.
 */
#pragma once

#include "services.h"

#include <ndis.h>

#define IOF_VM_SID_CHARS sizeof "S-1-5-83-1-4294967295-4294967295-4294967295-4294967295"
#define IOF_PORT_BUCKETS 64
#define IOF_CONNECTION_BUCKETS 2048
#define IOF_PACKET_BUCKETS 4096
#define IOF_DATAGRAMS 16

/* What a first fragment has shown of a datagram, for the fragments that follow it. */
typedef struct IOF_DATAGRAM {
    ULONG Id;
    ioflow_connection Connection;
} IOF_DATAGRAM;

/* Only the classifier frees a source, or a connection that has a handle; and the detach after it. */
typedef struct IOF_SOURCE {
    /* [fixed] */
    NDIS_SWITCH_PORT_ID Port;
    BOOLEAN External;          /* It brings what has come in from the wire. */
    CHAR Vm[IOF_VM_SID_CHARS]; /* Empty for the host. */

    /* [device] */
    LIST_ENTRY InModule;
    LIST_ENTRY InPorts;
    BOOLEAN Retired; /* It is out of the module's ports, and goes with its last connection. */
    ULONG WaitingPackets;
    LIST_ENTRY Unclassified; /* Its connections that are in line for the classifier. */
    LIST_ENTRY InLine;       /* While it has any. */
    ULONG ConnectionCount;
    LIST_ENTRY Idle; /* Its connections with no references, the longest idle first. */
    IOF_DATAGRAM Datagrams[IOF_DATAGRAMS];
    struct IOF_CONNECTION *Connections[IOF_CONNECTION_BUCKETS];
} IOF_SOURCE;

typedef struct IOF_CONNECTION {
    /* [fixed] */
    IOF_SOURCE *Source;
    BOOLEAN IsIp; /* A source's other frames are all one connection. */
    ioflow_connection Key;
    ULONG Bucket;

    /* [device] */
    struct IOF_CONNECTION *NextInBucket;
    ioflow_handle *Core; /* NULL until it is classified. */
    ioflow_file File;
    ULONG References; /* One for each packet, and one while it is in line for the classifier. */
    BOOLEAN InLine;
    LIST_ENTRY Link; /* In its source's line, or among the idle. */
    LIST_ENTRY Waiting;
    ULONG64 IdleSinceNs;
    ULONG64 LastRound; /* The round in which the last of its ready packets goes down. */
} IOF_CONNECTION;

typedef enum IOF_PACKET_STATE { IofWaiting, IofHeld, IofReady } IOF_PACKET_STATE;

/* [device] while it is kept or below; in between it belongs to the thread that sends it down. */
typedef struct IOF_PACKET {
    ioflow_request Core; /* Its handle is NULL unless the core has it. */
    PNET_BUFFER_LIST List;
    IOF_CONNECTION *Connection;
    NDIS_PORT_NUMBER Port;
    ULONG SendFlags;
    IOF_PACKET_STATE State;
    LIST_ENTRY InKept;
    LIST_ENTRY Link; /* Among the waiting, the ready or the spares. */
    struct IOF_PACKET *NextBelow;
} IOF_PACKET;

typedef struct IOF_MODULE {
    /* [fixed] */
    NDIS_HANDLE Filter;
    NDIS_SWITCH_CONTEXT Switch; /* NULL on an adapter. */
    NDIS_SWITCH_OPTIONAL_HANDLERS SwitchHandlers;
    NDIS_HANDLE ListPool;
    NDIS_HANDLE BufferPool;
    PEX_TIMER Timer;
    HANDLE Classifier;
    ULONG64 HashSeed;

    /* Written by attach and restart, which NDIS calls one at a time. */
    ULONG Id;
    ioflow_text Location;

    /* The lists that have come from above and not gone back, and the calls under way. A pause waits them out. */
    volatile LONG Busy;
    volatile LONG Stopping;
    volatile LONG NeedsSurvey;
    KEVENT Work; /* For the classifier. */

    /* [device] */
    KSPIN_LOCK Lock;
    KIRQL LockIrql;
    ULONG64 NowNs;
    ULONG64 TimerDueNs;
    ioflow_device *Core; /* NULL until the first restart, and fixed from then on. */
    ULONG64 NextSurveyNs;
    BOOLEAN Running;
    BOOLEAN RaisedEvent;
    BOOLEAN Overrun; /* A source has had too many packets waiting. */

    LIST_ENTRY Sources;
    LIST_ENTRY Ports[IOF_PORT_BUCKETS];
    LIST_ENTRY Unclassified; /* Sources. They take turns, so that no VM delays the new connections of others. */

    LIST_ENTRY Kept;
    LIST_ENTRY Ready;
    PNET_BUFFER_LIST Refused; /* With their statuses set, and still to be completed. */
    BOOLEAN Draining;         /* One thread at a time sends down what is ready, in rounds, so that it stays in order. */
    ULONG64 RoundsBegun;
    ULONG64 RoundsDone;
    LIST_ENTRY Spares;
    ULONG SpareCount;
    /* By their lists' addresses, so that a list needs no context, and one that has no packet is told apart. */
    IOF_PACKET *Below[IOF_PACKET_BUCKETS];
} IOF_MODULE;

typedef struct IOF_DRIVER {
    /* [fixed] */
    UNICODE_STRING UniqueName;
    UNICODE_STRING FriendlyName;
    ioflow_stage *Core;

    ERESOURCE ControlLock;
} IOF_DRIVER;

extern IOF_DRIVER IofDriver;

#define IOF_OBJECT_HEADER(Type, Revision, Size)                                                                        \
    { Type, Revision, (USHORT)(Size) }

/* One step of a hash. Devices' ids are made with it and slaves keep those on disk, so it must not change. */
static inline ULONG64 IofMix(_In_ ULONG64 Hash, _In_ ULONG64 Word) {
    Hash = (Hash ^ Word) * 0x9e3779b97f4a7c15ULL;
    return Hash ^ Hash >> 32;
}
