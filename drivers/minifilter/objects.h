/*
 * The driver's objects. A stage has volumes, and a volume has devices. An open file has a handle, which a binding ties
 * to the device that governs it.
 *
 * Locks, in the order in which they are taken:
 *   [directory]  One per stage, shared or exclusive.
 *   [control]    One per stage: the core's control lock. Its holder does no IO and releases no context.
 *   [device]     One spin lock per device: the core's device lock, and the cancel-safe queue's.
 * Fields marked [fixed] never change, and volatile ones are read with no lock. All of it is nonpaged.
 */
#pragma once

#include <fltKernel.h>

#include <ioflow_directory.h>
#include <ioflow_scan.h>

/* The longest SID and the longest IPv6 address as text, each with a terminator. */
#define IOF_SID_CHARS 188
#define IOF_ADDRESS_CHARS 48

typedef struct IOF_STAGE {
    ioflow_host Host;   /* [fixed] */
    ioflow_stage *Core; /* [fixed] NULL when the role is off. */

    ERESOURCE DirectoryLock;
    ioflow_directory *Directory; /* [directory] */
    volatile LONG Generation;    /* From 1; rises when the directory or the volumes change. */

    ERESOURCE ControlLock;
    LIST_ENTRY Volumes; /* [control] */
    LIST_ENTRY Devices; /* [control] */

    volatile LONG RulesCreates;
    volatile LONG SlaveProcess; /* 0 while no slave is connected. */
    volatile LONG Events;
    KEVENT EventsWaiting;
    KEVENT ScansWaiting[IOFLOW_HOPS];
    /* Counted with no device at hand, and handed to one at the slave's next call. */
    volatile LONG64 Bypassed[IOFLOW_BYPASS_REASONS];
} IOF_STAGE;

/* An instance's context. */
typedef struct IOF_VOLUME {
    IOF_STAGE *Stage;       /* [fixed] */
    PFLT_INSTANCE Instance; /* [fixed] */
    ioflow_path Name;       /* [fixed] Empty for MUP. */
    LIST_ENTRY InStage;     /* [control] */
    BOOLEAN Attached;       /* [control] */
    volatile LONG Pended;   /* The sum of its handles'. */
} IOF_VOLUME;

typedef struct IOF_DEVICE {
    IOF_STAGE *Stage;       /* [fixed] */
    ioflow_device *Core;    /* [fixed] */
    ULONG64 Key;            /* [fixed] Its place's. */
    PEX_TIMER Timer;        /* [fixed] */
    PFLT_INSTANCE Instance; /* [fixed] Valid while a request is pended. */
    /* One for the stage's list, one for each binding, and one for each thread that it has called for. */
    volatile LONG References;

    /* [control] */
    const IOF_VOLUME *Volume; /* NULL once the device is retired. */
    LIST_ENTRY InStage;
    BOOLEAN Declared;
    ULONG Bindings;
    ULONG64 UnboundSinceNs;

    /* [device] */
    KSPIN_LOCK Lock;
    KIRQL LockIrql;
    ULONG64 NowNs;
    ULONG64 TimerDueNs;
    FLT_CALLBACK_DATA_QUEUE Queue;
    LIST_ENTRY Ready; /* Pended requests that the core has released. */
    LIST_ENTRY Spares;
    ULONG SpareCount;
    BOOLEAN ThreadCalled;
    ULONG ThreadsBelow;
    ULONG Helpers;      /* System worker threads, for when the release threads are blocked. */
    ULONG64 ProgressNs; /* When a request last left Ready, or that was last empty. */

    LIST_ENTRY InReleaseList; /* The release threads' own. */
} IOF_DEVICE;

/* The last bytes that were written through a handle, and the offset that follows them. */
typedef struct IOF_TAIL {
    ULONG64 End;
    UCHAR Bytes[IOFLOW_SCAN_MARGIN];
} IOF_TAIL;

/* It lives as long as its handle, since requests may be under way after the handle has moved on. */
typedef struct IOF_BINDING {
    /* [fixed] */
    struct IOF_BINDING *Earlier;
    IOF_DEVICE *Device;
    ioflow_handle *Core;
    ioflow_file *File;

    /* [device] */
    LIST_ENTRY ToGather; /* Scans of writes that wait for their margins. */
    ULONG Gatherers;
    IOF_TAIL *Tail; /* NULL until it is needed. */
} IOF_BINDING;

typedef struct IOF_OPENER {
    CHAR Account[IOF_SID_CHARS];
    CHAR Address[IOF_ADDRESS_CHARS];
    BOOLEAN Remote;
    BOOLEAN Late;
} IOF_OPENER;

/* A stream handle's context. Each request holds a reference. */
typedef struct IOF_HANDLE {
    IOF_VOLUME *Volume; /* [fixed] Referenced. */
    ULONG64 FileKey;    /* [fixed] */
    BOOLEAN WriteOnly;  /* [fixed] */
    BOOLEAN ScanPutOff; /* [fixed] Its first read stands for its open. */

    /* Written at the create or by the one refresh under way, and fixed once Described is set. */
    IOF_OPENER Opener;
    ioflow_path Path; /* Empty for what is never governed. */
    volatile LONG Described;
    volatile LONG MarkedRemote; /* By the SMB server, which does that only after the create. */

    CHAR Tag[IOF_SID_CHARS]; /* [control] */
    /* Written under [control]. */
    PVOID volatile Binding;  /* NULL while no device governs the file. */
    PVOID volatile Bindings; /* The latest made. */

    volatile LONG Generation; /* The stage's, when the handle was last placed. */
    volatile LONG Failed;     /* Its last placing failed. */
    volatile LONG64 RefreshAtNs;
    volatile LONG Refreshing;
    PFILE_OBJECT RefreshFile;
    PEPROCESS RefreshProcess;

    volatile LONG Pended; /* Reads and writes that are pended or on their way down from there, and gatherers. */
    volatile LONG CleanedUp;

    volatile LONG OpenScanned;
    volatile LONG
        Refusal; /* The status of every read and write, once a scan has denied an open that could not be undone. */
    volatile LONG Written; /* While it was routed. */
} IOF_HANDLE;

typedef struct IOF_DRIVER {
    PFLT_FILTER Filter;
    IOF_STAGE Client;
    IOF_STAGE Local; /* A server or a guest. */
    PVOID volatile MupInstance;
    BOOLEAN TrustsDiskMap; /* A VM's disk is the VM's even when SYSTEM has opened it. */
} IOF_DRIVER;

extern IOF_DRIVER IofDriver;
