/* The test's side of the simulated IO system: volumes, files and requests, and the filter that may be on them. */
#pragma once

#include "executive.h"

typedef struct SIM_IO SIM_IO;
typedef struct SIM_FILE SIM_FILE;

/* What lies below the filter on a volume. Creates and cleanups are synchronous. */
typedef struct SIM_FILE_SYSTEM {
    NTSTATUS (*Create)(SIM_FILE *File);
    /* Ends, on any thread and at any time, with SimComplete. */
    void (*Start)(SIM_IO *Io);
    void (*Cleanup)(SIM_FILE *File);
} SIM_FILE_SYSTEM;

typedef struct FLT_VOLUME {
    const char *Name;
    FLT_FILESYSTEM_TYPE Type;
    const SIM_FILE_SYSTEM *FileSystem;
    void *Context; /* The file system's. */

    /* The Filter Manager's own. */
    host_monitor Monitor;
    PFLT_INSTANCE Instance;
    LIST_ENTRY Files;
    struct FLT_VOLUME *Next;
} FLT_VOLUME;

typedef enum SIM_ECP {
    SimNoEcp,
    SimSrvOpenWithoutEcp,
    SimSrvOpen,
    SimSrvOpenFromUserMode,
    SimCsvDownLevelOpen
} SIM_ECP;

typedef struct SIM_OPEN {
    PFLT_VOLUME Volume;
    const char *Path;      /* Below the volume, from its first backslash. */
    const char *ShortPath; /* What the caller typed, if that differs. */
    PEPROCESS Process;     /* NULL is System. */
    PEPROCESS Impersonating;
    SIM_ECP Ecp;
    const UCHAR *Address; /* Of the SMB client: four bytes, or sixteen with Ipv6. */
    bool Ipv6;
    bool AttributesOnly;
    bool WriteOnly;
    bool BreaksOplock; /* The create ends at once, and the break is still in progress. */
    bool NotSmb;       /* Another redirector's, on MUP. */
    NTSTATUS *Status;  /* Gets the create's, unless it is NULL. */
} SIM_OPEN;

struct SIM_FILE {
    FILE_OBJECT Object;
    PFLT_VOLUME Volume;
    char *Path;
    char *OpenedPath;
    PEPROCESS Opener;
    bool Remote;
    bool NotSmb;
    bool WriteOnly;
    atomic_bool BreakingOplock;
    atomic_bool MeetsLock; /* Another handle has locked the file, so its reads fail. */
    SIM_FILE *AtServer;    /* On MUP. */
    atomic_bool CleanedUp;
    /* For a test to catch a query in the act. */
    atomic_bool StallsNameQueries;
    atomic_bool NameWasQueried;
    atomic_long References;
    /* Under the volume's monitor. */
    LIST_ENTRY InVolume;
    PFLT_CONTEXT Context;
};

typedef struct SIM_REQUEST {
    UCHAR Major;
    UCHAR Minor;
    ULONG IrpFlags;
    uint64_t Offset;
    ULONG Length;
    ULONG Code;
    void *Buffer;
    bool UserBuffer; /* With no MDL, so good only in the issuer's thread. */
    bool FastIo;
    bool Synchronous;
    /* Called as the request completes, at up to DISPATCH_LEVEL. */
    void (*Done)(SIM_IO *Io);
    void *Context;
} SIM_REQUEST;

struct SIM_IO {
    /* First, and poisoned at completion. */
    struct {
        FLT_CALLBACK_DATA Data;
        FLT_IO_PARAMETER_BLOCK Iopb;
    } Driver;

    SIM_REQUEST Request;
    SIM_FILE *File;
    PEPROCESS Process;
    const SIM_THREAD *Issuer;
    atomic_bool WentDown;
    atomic_bool Completed;
    atomic_bool Cancelled;
    atomic_bool Waiting; /* The driver has its issuer waiting. */
    IO_STATUS_BLOCK Result;
    uint64_t StartedNs;

    /* The file system's own. */
    LIST_ENTRY InFileSystem;
    uint64_t DueNs;

    /* The Filter Manager's own. */
    atomic_long References;
    PECP_LIST Ecps;
    MDL Pages; /* The issuer's. */
    PFLT_INSTANCE Instance;
    PFLT_CALLBACK_DATA_QUEUE _Atomic Cancellable;
    PVOID CompletionContext;
    atomic_bool PastFilter;
    atomic_bool Queued;
    bool Swapped;
    bool WantsPost;
    LIST_ENTRY AwaitingPost;
};

/* Volumes are never removed. The filter is offered the new one, if it is loaded. */
void SimMount(PFLT_VOLUME Volume);

/* NULL if the create fails. */
SIM_FILE *SimOpen(SIM_OPEN Open);
/* Sends the cleanup. The close follows when nothing refers to the file. */
void SimClose(SIM_FILE *File);

/* A request that has not started, from the calling thread's process. The caller releases it. */
SIM_IO *SimPrepare(SIM_FILE *File, SIM_REQUEST Request);
void SimStart(SIM_IO *Io);
void SimCancel(SIM_IO *Io);
NTSTATUS SimAwait(SIM_IO *Io);
void SimRelease(SIM_IO *Io);
/* All of that, for a synchronous request. */
NTSTATUS SimCall(SIM_FILE *File, SIM_REQUEST Request);

/* For file systems. SimBufferOf checks that this thread may touch the buffer. */
void *SimBufferOf(const SIM_IO *Io);
void SimComplete(SIM_IO *Io, NTSTATUS Status, ULONG Transferred);

/* As fltmc attach and detach. */
NTSTATUS SimAttach(PFLT_VOLUME Volume);
void SimDetach(PFLT_VOLUME Volume);
/* The teardown that a dismount brings, with no query before it. */
void SimTearDown(PFLT_VOLUME Volume);

/* Calls the filter's unload routine, and checks that it leaves nothing behind. */
void SimUnloadFilter(void);

/* The filter's communication port, for the calling thread's process. */
NTSTATUS SimPortConnect(const char *Name, const void *Context, ULONG Length, PFLT_PORT *Client);
NTSTATUS SimPortSend(PFLT_PORT Client, void *Input, ULONG InputLength, void *Output, ULONG Capacity, PULONG Returned);
void SimPortClose(PFLT_PORT Client);
