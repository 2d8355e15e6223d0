#include "disk.h"

typedef struct STREAM {
    struct STREAM *Next;
    char Path[512];
    LONGLONG ReportedSize;
    UCHAR Bytes[SIM_FILE_BYTES];
} STREAM;

typedef struct DISK {
    FLT_VOLUME Volume;
    host_monitor Monitor;
    STREAM *Streams;
    LIST_ENTRY Queue;
    uint64_t ServiceNs;
    uint64_t BusyUntilNs;
    const SIM_FILE *Blocked;
    const SIM_FILE *Parking;
    LIST_ENTRY Parked;
    long Controls;
} DISK;

static NTSTATUS Create(SIM_FILE *File) {
    DISK *Disk = File->Volume->Context;
    host_enter(&Disk->Monitor);
    STREAM *Stream = Disk->Streams;
    while (Stream != NULL && strncmp(Stream->Path, File->Path, sizeof Stream->Path - 1) != 0) {
        Stream = Stream->Next;
    }
    if (Stream == NULL) {
        Stream = SimAllocate(sizeof *Stream);
        strncpy(Stream->Path, File->Path, sizeof Stream->Path - 1);
        Stream->ReportedSize = SIM_FILE_BYTES;
        Stream->Next = Disk->Streams;
        Disk->Streams = Stream;
    }
    host_leave(&Disk->Monitor);
    File->Object.FsContext = Stream;
    return File->BreakingOplock ? STATUS_OPLOCK_BREAK_IN_PROGRESS : STATUS_SUCCESS;
}

static bool MovesData(const SIM_IO *Io) {
    return Io->Request.Major == IRP_MJ_READ || Io->Request.Major == IRP_MJ_WRITE;
}

static ULONG LengthWithinFile(const SIM_REQUEST *Request) {
    uint64_t Left = Request->Offset < SIM_FILE_BYTES ? SIM_FILE_BYTES - Request->Offset : 0;
    return Request->Major == IRP_MJ_READ && Request->Buffer != NULL && Left < Request->Length ? (ULONG)Left
                                                                                              : Request->Length;
}

/* Like a file system, it has every control code but a private one, whose function is 0x800 or more. */
static void Finish(SIM_IO *Io) {
    ULONG Length = Io->Request.Code == 0 ? LengthWithinFile(&Io->Request) : 0;
    NTSTATUS Status = MovesData(Io) && Length == 0 && Io->Request.Length != 0 ? STATUS_END_OF_FILE : STATUS_SUCCESS;
    SimComplete(Io, FlagOn(Io->Request.Code, 0x800 << 2) ? STATUS_INVALID_DEVICE_REQUEST : Status, Length);
}

static void Start(SIM_IO *Io) {
    DISK *Disk = Io->File->Volume->Context;
    const SIM_REQUEST *Request = &Io->Request;
    host_enter(&Disk->Monitor);
    while (Disk->Blocked == Io->File) {
        host_wait(&Disk->Monitor, HOST_FOREVER);
    }
    STREAM *Stream = Io->File->Object.FsContext;
    ULONG Length = LengthWithinFile(Request);
    if (MovesData(Io) && Request->Buffer != NULL && Length != 0) {
        SimRequire(Request->Offset + Length <= SIM_FILE_BYTES, "the test goes past the end of a file");
        UCHAR *Stored = Stream->Bytes + Request->Offset;
        bool Reads = Request->Major == IRP_MJ_READ;
        memcpy(Reads ? SimBufferOf(Io) : Stored, Reads ? Stored : SimBufferOf(Io), Length);
    } else if (Request->Major == IRP_MJ_QUERY_INFORMATION) {
        *(FILE_STANDARD_INFORMATION *)Request->Buffer =
            (FILE_STANDARD_INFORMATION){.EndOfFile = {Stream->ReportedSize}};
    }
    Disk->Controls += Request->Code != 0 ? 1 : 0;
    bool Parks = Disk->Parking == Io->File;
    bool AtOnce = !Parks && (Request->Code != 0 || Request->FastIo || (Disk->ServiceNs == 0 && SimRandom(2) == 0));
    if (Parks) {
        InsertTailList(&Disk->Parked, &Io->InFileSystem);
    } else if (!AtOnce) {
        uint64_t NowNs = host_now_ns();
        uint64_t CostNs = Disk->ServiceNs == HOST_FOREVER ? 0 : Disk->ServiceNs * ((Request->Length + 8191) / 8192);
        Io->DueNs = Disk->BusyUntilNs = (Disk->BusyUntilNs > NowNs ? Disk->BusyUntilNs : NowNs) + CostNs;
        InsertTailList(&Disk->Queue, &Io->InFileSystem);
        host_wake_all(&Disk->Monitor);
    }
    host_leave(&Disk->Monitor);
    if (AtOnce) {
        Finish(Io);
    }
}

static void Cleanup(SIM_FILE *File) {
}

static void Serve(void *Context) {
    DISK *Disk = Context;
    SimThread()->Irql = DISPATCH_LEVEL;
    host_enter(&Disk->Monitor);
    for (;;) {
        bool Idle = IsListEmpty(&Disk->Queue) || Disk->ServiceNs == HOST_FOREVER;
        SIM_IO *Io = Idle ? NULL : CONTAINING_RECORD(Disk->Queue.Flink, SIM_IO, InFileSystem);
        uint64_t NowNs = host_now_ns();
        if (Io == NULL || Io->DueNs > NowNs) {
            host_wait(&Disk->Monitor, Io != NULL ? Io->DueNs - NowNs : HOST_FOREVER);
            continue;
        }
        (VOID) RemoveEntryList(&Io->InFileSystem);
        host_leave(&Disk->Monitor);
        Finish(Io);
        host_enter(&Disk->Monitor);
    }
}

PFLT_VOLUME SimMountDisk(const char *Name, FLT_FILESYSTEM_TYPE Type) {
    static const SIM_FILE_SYSTEM FileSystem = {Create, Start, Cleanup};
    DISK *Disk = SimAllocate(sizeof *Disk);
    Disk->Volume = (FLT_VOLUME){.Name = Name, .Type = Type, .FileSystem = &FileSystem, .Context = Disk};
    InitializeListHead(&Disk->Queue);
    InitializeListHead(&Disk->Parked);
    host_start_thread(Serve, Disk);
    SimMount(&Disk->Volume);
    return &Disk->Volume;
}

void SimSetDiskSpeed(PFLT_VOLUME Volume, uint64_t ServiceNs) {
    DISK *Disk = Volume->Context;
    host_enter(&Disk->Monitor);
    Disk->ServiceNs = ServiceNs;
    host_wake_all(&Disk->Monitor);
    host_leave(&Disk->Monitor);
}

void SimBlockCallers(PFLT_VOLUME Volume, const SIM_FILE *File) {
    DISK *Disk = Volume->Context;
    host_enter(&Disk->Monitor);
    Disk->Blocked = File;
    host_wake_all(&Disk->Monitor);
    host_leave(&Disk->Monitor);
}

void SimPark(PFLT_VOLUME Volume, const SIM_FILE *File) {
    DISK *Disk = Volume->Context;
    host_enter(&Disk->Monitor);
    Disk->Parking = File;
    while (!IsListEmpty(&Disk->Parked)) {
        InsertTailList(&Disk->Queue, RemoveHeadList(&Disk->Parked));
    }
    host_wake_all(&Disk->Monitor);
    host_leave(&Disk->Monitor);
}

long SimControlsSeen(PFLT_VOLUME Volume) {
    DISK *Disk = Volume->Context;
    host_enter(&Disk->Monitor);
    long Count = Disk->Controls;
    host_leave(&Disk->Monitor);
    return Count;
}

void SimReportSize(const SIM_FILE *File, LONGLONG Bytes) {
    DISK *Disk = File->Volume->Context;
    host_enter(&Disk->Monitor);
    ((STREAM *)File->Object.FsContext)->ReportedSize = Bytes;
    host_leave(&Disk->Monitor);
}
