#include "machine.h"

#include <stdio.h>

#include "disk.h"
#include "server.h"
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

static SIM_FILE *Open(const char *Path, PEPROCESS Owner, NTSTATUS *Status) {
    bool Remote = Path[1] == '\\';
    return SimOpen((SIM_OPEN){Remote ? Mup : Disk, Remote ? Path + 1 : Path, .Process = Owner, .Status = Status});
}

static NTSTATUS WriteText(char *Line) {
    PEPROCESS Owner = &Owners[SLOTS];
    NTSTATUS Status = STATUS_SUCCESS;
    Owner->Id = 1000 + SLOTS;
    (void)snprintf(Owner->Sid, sizeof Owner->Sid, "%s", SimWord(&Line));
    SIM_FILE *File = Open(SimWord(&Line), Owner, &Status);
    if (File != NULL) {
        Status = SimCall(File, (SIM_REQUEST){IRP_MJ_WRITE, .Length = (ULONG)strlen(Line), .Buffer = Line});
        SimClose(File);
    }
    return Status;
}

static bool StartWorkload(char *Line) {
    unsigned Slot = SimNumber(&Line) % SLOTS;
    Owners[Slot].Id = 1000 + Slot;
    (void)snprintf(Owners[Slot].Sid, sizeof Owners[Slot].Sid, "%s", SimWord(&Line));
    unsigned Depth = SimNumber(&Line);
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
    const char *Command = SimWord(&Line);
    if (strcmp(Command, "disk") == 0) {
        SimSetDiskSpeed(Disk, SimNumber(&Line));
    } else if (strcmp(Command, "serve") == 0) {
        (void)snprintf(Answer, Capacity, "%d", SimServeSmb(Disk, SimNumber(&Line) != 0));
    } else if (strcmp(Command, "mount") == 0) {
        uint16_t Port = (uint16_t)SimNumber(&Line);
        const char *Sid = SimWord(&Line);
        Mup = SimMountMup(Port, Sid, (const UCHAR[]){10, 0, 0, (UCHAR)SimNumber(&Line)});
    } else if (strcmp(Command, "start") == 0) {
        return StartWorkload(Line);
    } else if (strcmp(Command, "count") == 0) {
        WORKLOAD_COUNTS Counts = WorkloadCounts(Workloads[SimNumber(&Line) % SLOTS]);
        (void)snprintf(Answer, Capacity, "%llu %llu %llu %llu", Counts.Done, Counts.Wrong, Counts.TotalNs,
                       (unsigned long long)host_now_ns());
    } else if (strcmp(Command, "stop") == 0) {
        WorkloadStop(Workloads[SimNumber(&Line) % SLOTS]);
    } else if (strcmp(Command, "write") == 0) {
        (void)snprintf(Answer, Capacity, "%x", (unsigned)WriteText(Line));
    } else if (strcmp(Command, "bad-buffer") == 0) {
        (void)snprintf(Answer, Capacity, "%x", (unsigned)SendBadBuffer());
    } else {
        return RunHostCommand != NULL && RunHostCommand(Command);
    }
    return true;
}

static NTSTATUS Connect(const char *Greeting, ULONG Length, void **Port) {
    SimThread()->Process = &Slave;
    return SimPortConnect(PORT_NAME, Greeting, Length, (PFLT_PORT *)Port);
}

static NTSTATUS Send(void *Port, char *Input, ULONG Length, char *Output, ULONG Capacity, PULONG Returned) {
    return SimPortSend(Port, Input, Length, Output, Capacity, Returned);
}

static void Close(void *Port) {
    SimPortClose(Port);
}

uint16_t SimStartMachine(bool (*HostCommand)(const char *Command)) {
    RunHostCommand = HostCommand;
    Disk = SimMountDisk("\\Device\\HarddiskVolume3", FLT_FSTYPE_NTFS);
    static const SIM_SERVICE Service = {RunCommand, Connect, Send, Close};
    return SimServe(&Service);
}
