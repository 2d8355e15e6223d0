#include "smb.h"

#include <stdio.h>
#include <stdlib.h>

#include "net.h"

/* Both ways. A create carries a CREATE, a write or a control code its input, and the reply to a read its data. */
typedef struct PACKET {
    void *Caller;
    SIM_FILE *File; /* The server's. */
    uint64_t Offset;
    ULONG Length;
    ULONG Code;
    ULONG DataLength;
    NTSTATUS Status;
    UCHAR Major;
} PACKET;

typedef struct CREATE {
    char Path[1024];
    char Sid[192];
    UCHAR Address[4];
} CREATE;

typedef struct LINK {
    intptr_t Socket;
    host_monitor Monitor; /* For writing. */
    host_monitor Waits;   /* For the replies that the client waits for. */
    host_monitor Closing; /* Puts a control code on the wire before its file's close, or not at all. */
    PFLT_VOLUME Volume;
    bool AllowsTags;
    CREATE Machine;
} LINK;

typedef struct SERVED {
    LINK *Link;
    PACKET Packet;
    _Alignas(8) UCHAR Data[];
} SERVED;

/* From a copy, since the reply can end the request before the sanitizers have seen the call return. */
static void Send(LINK *Link, const PACKET *Packet, const void *Data) {
    PACKET *Whole = SimAllocate(sizeof *Whole + Packet->DataLength);
    *Whole = *Packet;
    if (Packet->DataLength != 0) {
        memcpy(Whole + 1, Data, Packet->DataLength);
    }
    host_enter(&Link->Monitor);
    (void)net_write(Link->Socket, Whole, sizeof *Whole + Whole->DataLength);
    host_leave(&Link->Monitor);
    free(Whole);
}

static bool ReturnsData(UCHAR Major) {
    return Major == IRP_MJ_READ || Major == IRP_MJ_QUERY_INFORMATION;
}

static void Reply(SERVED *Served, NTSTATUS Status) {
    Served->Packet.Status = Status;
    Served->Packet.DataLength = ReturnsData(Served->Packet.Major) ? Served->Packet.Length : 0;
    Send(Served->Link, &Served->Packet, Served->Data);
    free(Served);
}

static void ReplyToIo(SIM_IO *Io) {
    SERVED *Served = Io->Request.Context;
    Served->Packet.Length = (ULONG)Io->Result.Information;
    Reply(Served, Io->Result.Status);
}

/* These and control codes may wait, so each has a worker thread. */
static void ServeOpenOrClose(void *Context) {
    SERVED *Served = Context;
    NTSTATUS Status = STATUS_SUCCESS;
    if (Served->Packet.Major == IRP_MJ_CLEANUP) {
        SimClose(Served->Packet.File);
    } else {
        const CREATE *Create = (CREATE *)Served->Data;
        EPROCESS Client = {.Id = 1};
        memcpy(Client.Sid, Create->Sid, sizeof Client.Sid);
        char Path[sizeof Create->Path + 8];
        (void)snprintf(Path, sizeof Path, "\\Shares%s", strchr(Create->Path + 1, '\\'));
        Served->Packet.File = SimOpen((SIM_OPEN){Served->Link->Volume, Path, .Impersonating = &Client,
                                                 .Ecp = SimSrvOpen, .Address = Create->Address, .Status = &Status});
    }
    Reply(Served, Status);
}

/* A request holds its file from its arrival (MS-SMB2, 3.3.5.15), since a close may overtake it. */
static SIM_IO *Receive(SERVED *Served) {
    const PACKET *Packet = &Served->Packet;
    return SimPrepare(Packet->File, (SIM_REQUEST){Packet->Major, .Offset = Packet->Offset, .Length = Packet->Length,
                                                  .Code = Packet->Code, .Buffer = Served->Data, .Done = ReplyToIo,
                                                  .Context = Served});
}

static void ServeRequest(void *Io) {
    SimStart(Io);
    SimRelease(Io);
}

static void ServeClient(void *Context) {
    LINK *Link = Context;
    for (PACKET Packet; net_read(Link->Socket, &Packet, sizeof Packet);) {
        SERVED *Served = SimAllocate(sizeof *Served + Packet.Length + Packet.DataLength);
        *Served = (SERVED){Link, Packet};
        if (!net_read(Link->Socket, Served->Data, Packet.DataLength)) {
            free(Served);
        } else if (Packet.Major == IRP_MJ_CREATE || Packet.Major == IRP_MJ_CLEANUP) {
            SimDefer(ServeOpenOrClose, Served);
        } else if (FlagOn(Packet.Code, 0x800 << 2) && !Link->AllowsTags) {
            Reply(Served, STATUS_NOT_SUPPORTED);
        } else if (Packet.Code != 0) {
            SimDefer(ServeRequest, Receive(Served));
        } else {
            ServeRequest(Receive(Served));
        }
    }
}

static void Accept(void *Context) {
    const LINK *Listener = Context;
    for (intptr_t Socket = 0; (Socket = net_accept(Listener->Socket)) >= 0;) {
        LINK *Link = SimAllocate(sizeof *Link);
        *Link = (LINK){.Socket = Socket, .Volume = Listener->Volume, .AllowsTags = Listener->AllowsTags};
        host_start_thread(ServeClient, Link);
    }
}

uint16_t SimServeSmb(PFLT_VOLUME Volume, bool AllowsTags) {
    uint16_t Port = 0;
    LINK *Listener = SimAllocate(sizeof *Listener);
    *Listener = (LINK){.Socket = net_listen(&Port), .Volume = Volume, .AllowsTags = AllowsTags};
    SimRequire(Listener->Socket >= 0, "cannot listen on loopback");
    host_start_thread(Accept, Listener);
    return Port;
}

static void TakeReplies(void *Context) {
    LINK *Link = Context;
    SimThread()->Irql = DISPATCH_LEVEL;
    for (PACKET Packet; net_read(Link->Socket, &Packet, sizeof Packet);) {
        if (Packet.Major == IRP_MJ_CREATE || Packet.Major == IRP_MJ_CLEANUP) {
            host_enter(&Link->Waits);
            *(PACKET *)Packet.Caller = (PACKET){.File = Packet.File, .Status = Packet.Status};
            host_wake_all(&Link->Waits);
            host_leave(&Link->Waits);
            continue;
        }
        SIM_IO *Io = Packet.Caller;
        if (net_read(Link->Socket, Io->Request.Buffer, Packet.DataLength)) {
            SimComplete(Io, Packet.Status, Packet.Code == 0 && NT_SUCCESS(Packet.Status) ? Packet.Length : 0);
        }
    }
}

static PACKET Call(LINK *Link, PACKET Packet, const void *Data) {
    PACKET Answer = {.Caller = Link};
    Packet.Caller = &Answer;
    Send(Link, &Packet, Data);
    host_enter(&Link->Waits);
    while (Answer.Caller != NULL) {
        host_wait(&Link->Waits, HOST_FOREVER);
    }
    host_leave(&Link->Waits);
    return Answer;
}

static NTSTATUS Create(SIM_FILE *File) {
    LINK *Link = File->Volume->Context;
    CREATE Request = Link->Machine;
    (void)snprintf(Request.Path, sizeof Request.Path, "%s", File->Path);
    if (strcmp(File->Opener->Sid, SimSystem.Sid) != 0 &&
        strncmp(File->Opener->Sid, "S-1-5-83-", strlen("S-1-5-83-")) != 0) {
        memcpy(Request.Sid, File->Opener->Sid, sizeof Request.Sid);
    }
    PACKET Answer = Call(Link, (PACKET){.Major = IRP_MJ_CREATE, .DataLength = sizeof Request}, &Request);
    File->AtServer = Answer.File;
    /* Any value does that is the same for one file. */
    ULONG_PTR Key = 1;
    for (const char *Next = File->Path; *Next != '\0'; Next++) {
        Key = Key * 31 + (UCHAR)*Next;
    }
    if (File->Object.FsContext == NULL) {
        File->Object.FsContext = (PVOID)(Key | 1);
    }
    return Answer.Status;
}

static void Start(SIM_IO *Io) {
    const SIM_REQUEST *Request = &Io->Request;
    if (Request->Major == IRP_MJ_READ && Io->File->WriteOnly) {
        SimComplete(Io, STATUS_ACCESS_DENIED, 0);
        return;
    }
    PACKET Packet = {Io, Io->File->AtServer, Request->Offset, Request->Length, Request->Code, .Major = Request->Major};
    Packet.DataLength = !ReturnsData(Request->Major) ? Request->Length : 0;
    LINK *Link = Io->File->Volume->Context;
    if (Request->Code == 0) {
        Send(Link, &Packet, SimBufferOf(Io));
        return;
    }
    host_enter(&Link->Closing);
    bool Closed = Io->File->CleanedUp;
    if (!Closed) {
        Send(Link, &Packet, SimBufferOf(Io));
    }
    host_leave(&Link->Closing);
    if (Closed) {
        SimComplete(Io, STATUS_FILE_CLOSED, 0);
    }
}

static void Cleanup(SIM_FILE *File) {
    LINK *Link = File->Volume->Context;
    host_enter(&Link->Closing);
    host_leave(&Link->Closing);
    (void)Call(Link, (PACKET){.Major = IRP_MJ_CLEANUP, .File = File->AtServer}, NULL);
}

void SimReconnect(SIM_FILE *File) {
    Cleanup(File);
    (VOID) Create(File);
}

PFLT_VOLUME SimMountMup(uint16_t Port, const char *MachineSid, const UCHAR Address[4]) {
    static const SIM_FILE_SYSTEM FileSystem = {Create, Start, Cleanup};
    LINK *Link = SimAllocate(sizeof *Link);
    Link->Socket = net_connect(Port);
    SimRequire(Link->Socket >= 0, "no file server at port %d", Port);
    (void)snprintf(Link->Machine.Sid, sizeof Link->Machine.Sid, "%s", MachineSid);
    memcpy(Link->Machine.Address, Address, sizeof Link->Machine.Address);
    Link->Volume = SimAllocate(sizeof *Link->Volume);
    *Link->Volume =
        (FLT_VOLUME){.Name = "\\Device\\Mup", .Type = FLT_FSTYPE_MUP, .FileSystem = &FileSystem, .Context = Link};
    host_start_thread(TakeReplies, Link);
    SimMount(Link->Volume);
    return Link->Volume;
}
