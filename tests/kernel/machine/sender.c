#include "sender.h"

#include <stdlib.h>

#define WINDOW 16
#define SPACING_NS 1024000ULL

struct SENDER {
    host_monitor Monitor;
    SIM_ADAPTER *Adapter;
    SIM_SEND Send;
    unsigned InFlight;
    uint64_t CountedNs;
    bool Stopping;
    bool Stopped;
    SENDER_COUNTS Counts;
};

/* The packets' total time is the integral of how many are in flight. The caller is in the monitor. */
static void SetInFlight(SENDER *Sender, unsigned InFlight) {
    uint64_t NowNs = host_now_ns();
    Sender->Counts.TotalNs += Sender->InFlight * (NowNs - Sender->CountedNs);
    Sender->CountedNs = NowNs;
    Sender->InFlight = InFlight;
}

static void Done(SIM_PACKET *Packet) {
    SENDER *Sender = Packet->Send.Context;
    host_enter(&Sender->Monitor);
    if (Packet->Status == NDIS_STATUS_SUCCESS) {
        Sender->Counts.Sent++;
        Sender->Counts.Dscp = Packet->Dscp;
    } else {
        Sender->Counts.Failed++;
    }
    SetInFlight(Sender, Sender->InFlight - 1);
    host_wake_all(&Sender->Monitor);
    host_leave(&Sender->Monitor);
    SimFreePacket(Packet);
}

/* After a wait it may send its whole window at once. */
static void Run(void *Context) {
    SENDER *Sender = Context;
    host_enter(&Sender->Monitor);
    for (uint64_t DueNs = 0; !Sender->Stopping || Sender->InFlight != 0;) {
        uint64_t NowNs = host_now_ns();
        if (Sender->Stopping || Sender->InFlight == WINDOW || NowNs < DueNs) {
            host_wait(&Sender->Monitor, NowNs < DueNs ? SIM_MILLISECOND_NS : HOST_FOREVER);
            continue;
        }
        DueNs = (DueNs + WINDOW * SPACING_NS > NowNs ? DueNs : NowNs - WINDOW * SPACING_NS) + SPACING_NS;
        SetInFlight(Sender, Sender->InFlight + 1);
        host_leave(&Sender->Monitor);
        SimSend(Sender->Adapter, &(SIM_PACKET *){SimMakePacket(Sender->Send)}, 1);
        host_enter(&Sender->Monitor);
    }
    Sender->Stopped = true;
    host_wake_all(&Sender->Monitor);
    host_leave(&Sender->Monitor);
}

SENDER *SenderStart(SIM_ADAPTER *Adapter, NDIS_SWITCH_PORT_ID Port, USHORT ToPort) {
    SENDER *Sender = SimAllocate(sizeof *Sender);
    Sender->Adapter = Adapter;
    Sender->Send = (SIM_SEND){Port,         SENDER_PAYLOAD,   .Host = 1, .ToPort = ToPort, .Offload = SimLsoV2,
                              .Done = Done, .Context = Sender};
    host_start_thread(Run, Sender);
    return Sender;
}

SENDER_COUNTS SenderCounts(SENDER *Sender) {
    host_enter(&Sender->Monitor);
    SENDER_COUNTS Counts = Sender->Counts;
    host_leave(&Sender->Monitor);
    return Counts;
}

void SenderStop(SENDER *Sender) {
    host_enter(&Sender->Monitor);
    Sender->Stopping = true;
    host_wake_all(&Sender->Monitor);
    while (!Sender->Stopped) {
        host_wait(&Sender->Monitor, HOST_FOREVER);
    }
    host_leave(&Sender->Monitor);
    free(Sender);
}
