#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

#include "disk.h"
#include "frames.h"
#include "net.h"
#include "smb.h"
#include "workload.h"

#define PORT_NAME "\\IOFlowPort"
#define SLOTS 16

static EPROCESS Slave = {900, "S-1-5-18", true};
static bool (*RunHostCommand)(const char *Command);

/* The commands come over one connection. */
static PFLT_VOLUME Disk;
static PFLT_VOLUME Mup;
static EPROCESS Owners[SLOTS + 1]; /* The last is for single writes. */
static WORKLOAD *Workloads[SLOTS];

/* Takes the next word off the line. */
static char *Word(char **Line) {
    char *Start = *Line;
    *Line += strcspn(*Line, " ");
    if (**Line != '\0') {
        *(*Line)++ = '\0';
    }
    return Start;
}

static unsigned Number(char **Line) {
    return (unsigned)strtoul(Word(Line), NULL, 10);
}

static SIM_FILE *Open(const char *Path, PEPROCESS Owner, NTSTATUS *Status) {
    bool Remote = Path[1] == '\\';
    return SimOpen((SIM_OPEN){Remote ? Mup : Disk, Remote ? Path + 1 : Path, .Process = Owner, .Status = Status});
}

static NTSTATUS WriteText(char *Line) {
    PEPROCESS Owner = &Owners[SLOTS];
    NTSTATUS Status = STATUS_SUCCESS;
    Owner->Id = 1000 + SLOTS;
    (void)snprintf(Owner->Sid, sizeof Owner->Sid, "%s", Word(&Line));
    SIM_FILE *File = Open(Word(&Line), Owner, &Status);
    if (File != NULL) {
        Status = SimCall(File, (SIM_REQUEST){IRP_MJ_WRITE, .Length = (ULONG)strlen(Line), .Buffer = Line});
        SimClose(File);
    }
    return Status;
}

static bool StartWorkload(char *Line) {
    unsigned Slot = Number(&Line) % SLOTS;
    Owners[Slot].Id = 1000 + Slot;
    (void)snprintf(Owners[Slot].Sid, sizeof Owners[Slot].Sid, "%s", Word(&Line));
    unsigned Depth = Number(&Line);
    SIM_FILE *File = Open(Line, &Owners[Slot], NULL);
    Workloads[Slot] = File != NULL ? WorkloadStart(File, Depth) : NULL;
    return File != NULL;
}

static NTSTATUS SendBadBuffer(void) {
    static UCHAR Reply[0x10000];
    const ULONG Greeting[] = {1, 1, 0};
    PFLT_PORT Port = NULL;
    ULONG Returned = 0;
    NTSTATUS Status = SimPortConnect(PORT_NAME, Greeting, sizeof Greeting, &Port);
    if (NT_SUCCESS(Status)) {
        Status = SimPortSend(Port, host_bad_page(), 100, Reply, sizeof Reply, &Returned);
        SimPortClose(Port);
    }
    return Status;
}

static bool RunCommand(char *Line, char *Answer, size_t Capacity) {
    const char *Command = Word(&Line);
    if (strcmp(Command, "disk") == 0) {
        SimSetDiskSpeed(Disk, Number(&Line));
    } else if (strcmp(Command, "serve") == 0) {
        (void)snprintf(Answer, Capacity, "%d", SimServeSmb(Disk, Number(&Line) != 0));
    } else if (strcmp(Command, "mount") == 0) {
        uint16_t Port = (uint16_t)Number(&Line);
        const char *Sid = Word(&Line);
        Mup = SimMountMup(Port, Sid, (const UCHAR[]){10, 0, 0, (UCHAR)Number(&Line)});
    } else if (strcmp(Command, "start") == 0) {
        return StartWorkload(Line);
    } else if (strcmp(Command, "count") == 0) {
        WORKLOAD_COUNTS Counts = WorkloadCounts(Workloads[Number(&Line) % SLOTS]);
        (void)snprintf(Answer, Capacity, "%llu %llu %llu %llu", Counts.Done, Counts.Wrong, Counts.TotalNs,
                       (unsigned long long)host_now_ns());
    } else if (strcmp(Command, "stop") == 0) {
        WorkloadStop(Workloads[Number(&Line) % SLOTS]);
    } else if (strcmp(Command, "write") == 0) {
        (void)snprintf(Answer, Capacity, "%x", (unsigned)WriteText(Line));
    } else if (strcmp(Command, "bad-buffer") == 0) {
        (void)snprintf(Answer, Capacity, "%x", (unsigned)SendBadBuffer());
    } else {
        return RunHostCommand != NULL && RunHostCommand(Command);
    }
    return true;
}

static frame Answer(frame Request, char *Input, char *Output, PFLT_PORT *Port) {
    NTSTATUS Status = STATUS_PORT_DISCONNECTED;
    ULONG Length = 0;
    if (Request.kind == FRAME_COMMAND) {
        Status = RunCommand(Input, Output, Request.reply_capacity) ? STATUS_SUCCESS : STATUS_UNSUCCESSFUL;
        Length = (ULONG)strlen(Output);
    } else if (Request.kind == FRAME_CONNECT) {
        SimThread()->Process = &Slave;
        Status = SimPortConnect(PORT_NAME, Input, Request.length, Port);
    } else if (*Port != NULL) {
        Status = SimPortSend(*Port, Input, Request.length, Output, Request.reply_capacity, &Length);
    }
    return (frame){Status, Length, 0};
}

static void Serve(void *Context) {
    intptr_t Socket = (intptr_t)Context;
    PFLT_PORT Port = NULL;
    frame Request;
    for (bool Open = true; Open && net_read(Socket, &Request, sizeof Request);) {
        char *Input = SimAllocate((size_t)Request.length + 1);
        char *Output = SimAllocate((size_t)Request.reply_capacity + 1);
        Open = net_read(Socket, Input, Request.length);
        if (Open) {
            frame Reply = Answer(Request, Input, Output, &Port);
            Open = net_write(Socket, &Reply, sizeof Reply) && net_write(Socket, Output, Reply.length);
        }
        free(Input);
        free(Output);
    }
    if (Port != NULL) {
        SimPortClose(Port);
    }
    net_close(Socket);
}

static void Accept(void *Listener) {
    for (intptr_t Socket = 0; (Socket = net_accept((intptr_t)Listener)) >= 0;) {
        host_start_thread(Serve, (void *)Socket);
    }
}

uint16_t SimStartMachine(bool (*HostCommand)(const char *Command)) {
    RunHostCommand = HostCommand;
    Disk = SimMountDisk("\\Device\\HarddiskVolume3", FLT_FSTYPE_NTFS);
    uint16_t Port = 0;
    intptr_t Listener = net_listen(&Port);
    SimRequire(Listener >= 0, "cannot listen on loopback");
    host_start_thread(Accept, (void *)Listener);
    return Port;
}
