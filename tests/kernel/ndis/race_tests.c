/* Everything at once, on real threads. Each packet must come back once, and a connection's must go down in order. */
#include "bench.h"

#define BATCH 12

static const NDIS_SWITCH_PORT_ID Ports[] = {0, 0, Vm1Port, Vm2Port};

static atomic_bool Stopping;
static atomic_long Rounds;
static atomic_long Marked, Paused, Aborted, Dropped;
static unsigned Faults;

static void Tally(const SIM_PACKET *Packet) {
    Marked += Packet->WasCloned;
    Paused += Packet->Status == NDIS_STATUS_PAUSED;
    Aborted += Packet->Status == NDIS_STATUS_SEND_ABORTED;
    Dropped += Packet->Status == NDIS_STATUS_FAILURE;
}

static void SendBatch(const NDIS_SWITCH_PORT_ID *Port) {
    SIM_ADAPTER *Adapter = *Port != 0 ? &Switch : &Ethernet;
    SIM_PACKET *Packets[BATCH];
    USHORT Connection = (USHORT)((uint64_t)(Port - Ports) * 100 + SimRandom(8));
    for (size_t Index = 0; Index < BATCH; Index++) {
        Packets[Index] = SimMakePacket((SIM_SEND){*Port, 1000, .FromPort = Connection, .MdlBytes = 400,
                                                  .CancelId = SimRandom(4) == 0 ? (PVOID)Port : NULL});
    }
    for (size_t Sent = 0, Count = 0; Sent < BATCH; Sent += Count) {
        Count = 1 + SimRandom(BATCH - Sent < 4 ? BATCH - Sent : 4);
        SimThread()->Irql = SimRandom(2) == 0 ? PASSIVE_LEVEL : DISPATCH_LEVEL;
        SimSend(Adapter, Packets + Sent, Count);
        if (SimRandom(6) == 0) {
            SimCancelSends(Adapter, (PVOID)Port);
        }
        SimThread()->Irql = PASSIVE_LEVEL;
    }
    /* A packet that goes around the queues, for want of memory or of a known port, may overtake. */
    bool KeepsOrder = Faults == 0 && *Port != Vm2Port;
    long Last = -1;
    for (size_t Index = 0; Index < BATCH; Index++) {
        AwaitFlag(&Packets[Index]->Completed);
        assert_true(!KeepsOrder || !Packets[Index]->WentDown || Packets[Index]->Place > Last);
        Last = Packets[Index]->WentDown ? Packets[Index]->Place : Last;
        Tally(Packets[Index]);
        SimFreePacket(Packets[Index]);
    }
}

static void Race(void *Port) {
    for (; !Stopping; Rounds++) {
        SendBatch(Port);
        host_sleep(100000);
    }
}

/* The clock, and the miniports, which complete now in the sender's call and now on this thread. */
static void Tick(void *Unused) {
    while (!Stopping) {
        host_sleep(100000);
        SimAdvanceClock(MS);
        SIM_ADAPTER *Adapter = SimRandom(2) == 0 ? &Ethernet : &Switch;
        atomic_store_explicit(&Adapter->Stalls, SimRandom(2) == 0, memory_order_relaxed);
        SimThread()->Irql = SimRandom(2) == 0 ? PASSIVE_LEVEL : DISPATCH_LEVEL;
        SimCompleteSends(Adapter, 1 + SimRandom(30), NDIS_STATUS_SUCCESS);
    }
}

/* Under injected faults the driver may refuse this, which changes nothing. */
static void Reconfigure(const char *Device) {
    ChooseDevice(Device);
    begin_batch();
    add_costs((costs_call){IOFLOW_DEVICE_REPORT_ACTIVITY, SimRandom(3) * 200000, .hold_limit_ns = 20 * MS});
    add_bucket(1, 0, 300000 + SimRandom(3000000), 0);
    uint64_t Queue = 1 + SimRandom(2);
    add_rule((rule_call){.id = 1, .queue = Queue});
    add_service((service_call){Queue, .size = 8, .buckets = {SimRandom(2)}, .mark = SimRandom(2) ? &Expedited : NULL});
    send_message();
    ask_for_stats(0, 0, 0);
}

static bool HasReached(void *Target) {
    return Rounds >= *(long *)Target;
}

static void Disturb(SIM_ADAPTER *Adapter) {
    uint64_t Choice = SimRandom(6);
    if (Choice == 0 && Adapter->State != SimDetached) {
        SimDetachModule(Adapter);
    } else if (Choice <= 2 && Adapter->State == SimRunning) {
        SimPauseModule(Adapter);
    } else if (Choice == 3) {
        SimDisconnectNic(&Switch, Vm2Port);
        SimConnectNic(&Switch, Vm2Port, NdisSwitchNicTypeSynthetic, VM2_ID);
    }
    if (Adapter->State == SimDetached) {
        SimAttachModule(Adapter);
    }
    if (Adapter->State == SimPaused) {
        SimRestartModule(Adapter);
    }
    Reconfigure(Adapter->IsSwitch ? "switch" : "adapter");
    assert_true(SimEventually(HasReached, &(long){Rounds + 4}, PATIENCE_NS));
}

static void RunRaces(void) {
    TASK *Tasks[RTL_NUMBER_OF(Ports) + 1];
    for (uint64_t Seed = 1; Seed <= SeedCount(4); Seed++) {
        SimSeed(Seed, true);
        Switch.PendsOids = Seed % 2 == 0;
        Stopping = false;
        for (size_t Index = 0; Index < RTL_NUMBER_OF(Ports); Index++) {
            Tasks[Index] = StartTask(Race, (void *)&Ports[Index]);
        }
        Tasks[RTL_NUMBER_OF(Ports)] = StartTask(Tick, NULL);
        Load();
        SimFailAtRandom(Faults);
        for (int Step = 0; Step < 20; Step++) {
            Disturb(SimRandom(2) == 0 ? &Ethernet : &Switch);
        }
        Unload();
        SimFailAtRandom(0);
        Stopping = true;
        for (size_t Index = 0; Index < RTL_NUMBER_OF(Tasks); Index++) {
            AwaitTask(Tasks[Index]);
        }
    }
    assert_true(Marked > 0 && Paused > 0 && Aborted > 0 && Dropped > 0);
}

TEST(pause_cancel_disconnect_detach_and_unload_race_with_sends) {
    RunRaces();
}

TEST(the_same_races_with_calls_failing_at_random) {
    Faults = 20;
    RunRaces();
}
