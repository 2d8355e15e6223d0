#include "workload.h"

#include <stdlib.h>

#define BLOCK_BYTES 8192U

typedef struct SLOT {
    WORKLOAD *Workload;
    bool Busy;
    unsigned Step; /* Even to write, odd to read. */
    UCHAR Block[BLOCK_BYTES];
} SLOT;

struct WORKLOAD {
    host_monitor Monitor;
    SIM_FILE *File;
    unsigned Depth;
    unsigned InFlight;
    bool Stopping;
    bool Stopped;
    WORKLOAD_COUNTS Counts;
    SLOT Slots[];
};

static UCHAR PatternOf(const SLOT *Slot) {
    return (UCHAR)(Slot->Step / 2 % 255 + 1);
}

static void Done(SIM_IO *Io) {
    SLOT *Slot = Io->Request.Context;
    WORKLOAD *Workload = Slot->Workload;
    bool Right = Io->Result.Status == STATUS_SUCCESS && Io->Result.Information == BLOCK_BYTES &&
                 Slot->Block[0] == PatternOf(Slot) && memcmp(Slot->Block, Slot->Block + 1, BLOCK_BYTES - 1) == 0;
    host_enter(&Workload->Monitor);
    Workload->Counts.Done++;
    Workload->Counts.Wrong += Right ? 0 : 1;
    Workload->Counts.TotalNs += host_now_ns() - Io->StartedNs;
    Workload->InFlight--;
    Slot->Step++;
    Slot->Busy = false;
    host_wake_all(&Workload->Monitor);
    host_leave(&Workload->Monitor);
}

static void Issue(WORKLOAD *Workload, unsigned Index) {
    SLOT *Slot = &Workload->Slots[Index];
    bool Writes = Slot->Step % 2 == 0;
    memset(Slot->Block, Writes ? PatternOf(Slot) : 0, BLOCK_BYTES);
    SIM_IO *Io = SimPrepare(Workload->File,
                            (SIM_REQUEST){Writes ? IRP_MJ_WRITE : IRP_MJ_READ, .Offset = (uint64_t)Index * BLOCK_BYTES,
                                          .Length = BLOCK_BYTES, .Buffer = Slot->Block, .Done = Done, .Context = Slot});
    SimStart(Io);
    SimRelease(Io);
}

/* As with Hyper-V, the requests come from a thread of System. */
static void Run(void *Context) {
    WORKLOAD *Workload = Context;
    host_enter(&Workload->Monitor);
    for (unsigned Index = 0; !Workload->Stopping || Workload->InFlight != 0; Index = (Index + 1) % Workload->Depth) {
        if (Workload->Stopping || Workload->InFlight == Workload->Depth) {
            host_wait(&Workload->Monitor, HOST_FOREVER);
        } else if (!Workload->Slots[Index].Busy) {
            Workload->Slots[Index].Busy = true;
            Workload->InFlight++;
            host_leave(&Workload->Monitor);
            Issue(Workload, Index);
            host_enter(&Workload->Monitor);
        }
    }
    Workload->Stopped = true;
    host_wake_all(&Workload->Monitor);
    host_leave(&Workload->Monitor);
}

WORKLOAD *WorkloadStart(SIM_FILE *File, unsigned Depth) {
    WORKLOAD *Workload = SimAllocate(sizeof *Workload + Depth * sizeof(SLOT));
    Workload->File = File;
    Workload->Depth = Depth;
    for (unsigned Index = 0; Index < Depth; Index++) {
        Workload->Slots[Index].Workload = Workload;
    }
    host_start_thread(Run, Workload);
    return Workload;
}

WORKLOAD_COUNTS WorkloadCounts(WORKLOAD *Workload) {
    host_enter(&Workload->Monitor);
    WORKLOAD_COUNTS Counts = Workload->Counts;
    host_leave(&Workload->Monitor);
    return Counts;
}

void WorkloadStop(WORKLOAD *Workload) {
    host_enter(&Workload->Monitor);
    Workload->Stopping = true;
    host_wake_all(&Workload->Monitor);
    while (!Workload->Stopped) {
        host_wait(&Workload->Monitor, HOST_FOREVER);
    }
    host_leave(&Workload->Monitor);
    SimClose(Workload->File);
    free(Workload);
}
