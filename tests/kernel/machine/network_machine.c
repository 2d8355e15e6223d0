#include "network_machine.h"

#include <stdio.h>

#include "sender.h"

#define SLOTS 16

static SIM_ADAPTER Ethernet = {"\\DEVICE\\{0A1B2C3D-0000-4000-8000-000000000001}", "Ethernet"};
static SIM_ADAPTER Switch = {"7E3B1F60-0000-4000-8000-000000000002", "Tenants", .IsSwitch = true, .PendsOids = true};

/* The commands come over one connection. */
static SENDER *Senders[SLOTS];

void SimAddNetwork(void) {
    SimAddAdapter(&Ethernet);
    SimAddAdapter(&Switch);
}

bool SimRunNetworkCommand(char *Line, char *Answer, size_t Capacity) {
    const char *Command = SimWord(&Line);
    unsigned First = SimNumber(&Line);
    if (strcmp(Command, "connect") == 0) {
        SimConnectNic(&Switch, First, NdisSwitchNicTypeSynthetic, Line);
    } else if (strcmp(Command, "send") == 0) {
        unsigned Port = SimNumber(&Line);
        Senders[First % SLOTS] = SenderStart(Port != 0 ? &Switch : &Ethernet, Port, (USHORT)SimNumber(&Line));
    } else if (strcmp(Command, "count") == 0) {
        SENDER_COUNTS Counts = SenderCounts(Senders[First % SLOTS]);
        (void)snprintf(Answer, Capacity, "%llu %llu %llu %llu %d", Counts.Sent, Counts.Failed, Counts.TotalNs,
                       (unsigned long long)host_now_ns(), Counts.Dscp);
    } else if (strcmp(Command, "stop") == 0) {
        SenderStop(Senders[First % SLOTS]);
    } else {
        return false;
    }
    return true;
}
