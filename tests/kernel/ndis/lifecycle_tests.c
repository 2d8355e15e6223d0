/* Pause, restart, cancel, detach and unload give every packet back, also when calls fail. */
#include "bench.h"

#define HELD 20

static int CancelIds[2];

/* The packets' cancel ids alternate. */
static void HoldMany(SIM_PACKET **Packets) {
    for (size_t Index = 0; Index < HELD; Index++) {
        SIM_SEND Send = {Vm1Port, 1000, .CancelId = &CancelIds[Index % 2]};
        Packets[Index] = Index == 0 ? BeginHeld(&Switch, Send) : Begin(&Switch, Send);
    }
    assert_int_equal(HeldCount(), HELD);
}

static void ExpectAllBack(SIM_PACKET **Packets, NDIS_STATUS Status) {
    for (size_t Index = 0; Index < HELD; Index++) {
        assert_true(Packets[Index]->Completed);
        Expect(Packets[Index], Status);
    }
}

TEST(a_pause_returns_what_is_held_refuses_what_comes_and_keeps_the_rules) {
    SIM_PACKET *Packets[HELD];
    Load();
    Limit(VM1);
    HoldMany(Packets);

    SimPauseModule(&Switch);
    ExpectAllBack(Packets, NDIS_STATUS_PAUSED);
    Expect(Begin(&Switch, (SIM_SEND){Vm2Port}), NDIS_STATUS_PAUSED);
    Expect(Begin(&Ethernet, (SIM_SEND){0}), NDIS_STATUS_SUCCESS);

    assert_int_equal(SimRestartModule(&Switch), NDIS_STATUS_SUCCESS);
    Expect(Begin(&Switch, (SIM_SEND){Vm2Port}), NDIS_STATUS_SUCCESS);
    HoldMany(Packets);
    Unload();
    ExpectAllBack(Packets, NDIS_STATUS_PAUSED);
}

static void Pause(void *Adapter) {
    SimPauseModule(Adapter);
}

TEST(a_suspend_with_no_pause_returns_what_is_held) {
    SIM_PACKET *Packets[HELD];
    Load();
    Limit(VM1);
    HoldMany(Packets);

    SimNotify(&Switch, NetEventSetPower, NdisDeviceStateD0);
    assert_false(Packets[HELD - 1]->Completed);
    SimNotify(&Switch, NetEventSetPower, NdisDeviceStateD0 + 3);

    ExpectAllBack(Packets, NDIS_STATUS_LOW_POWER_STATE);
}

TEST(a_pause_waits_for_what_is_below) {
    Load();
    Mark(Expedited);
    Switch.Stalls = true;
    SIM_PACKET *Packets[] = {Begin(&Switch, (SIM_SEND){Vm1Port, .ToPort = MARKED_PORT}),
                             Begin(&Switch, (SIM_SEND){Vm1Port}), Begin(&Switch, (SIM_SEND){ExternalPort})};
    AwaitFlag(&Packets[0]->WentDown);
    AwaitFlag(&Packets[1]->WentDown);

    TASK *Pausing = StartTask(Pause, &Switch);
    for (size_t Done = 0; Done < RTL_NUMBER_OF(Packets); Done += SimCompleteSends(&Switch, 1, NDIS_STATUS_RESOURCES)) {
        host_sleep(10 * MS);
    }
    AwaitTask(Pausing);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Expect(Packets[Index], NDIS_STATUS_RESOURCES);
    }
}

static bool HasAborted(void *Context) {
    SIM_PACKET *Packet = Context;
    SimCancelSends(&Switch, Packet->Send.CancelId);
    return Packet->Completed;
}

TEST(a_cancellation_aborts_the_packets_with_its_id_here_and_below_and_no_others) {
    SIM_PACKET *Packets[HELD];
    Load();
    Mark(Expedited);
    Limit(VM1);
    HoldMany(Packets);

    SimCancelSends(&Switch, NULL);
    assert_int_equal(HeldCount(), HELD);
    SimCancelSends(&Switch, &CancelIds[1]);
    assert_int_equal(report_of(VM1).cancelled, HELD / 2);
    for (size_t Index = 0; Index < HELD; Index++) {
        SimAdvanceClock(Index % 2 == 0 ? 15 * MS : 0);
        Expect(Packets[Index], Index % 2 == 0 ? NDIS_STATUS_SUCCESS : NDIS_STATUS_SEND_ABORTED);
    }

    Switch.Stalls = true;
    SIM_PACKET *Below = Begin(&Switch, (SIM_SEND){Vm2Port, .ToPort = MARKED_PORT, .CancelId = &CancelIds[1]});
    AwaitFlag(&Below->WentDown);
    assert_true(Below->WasCloned && SimEventually(HasAborted, Below, PATIENCE_NS));
    Expect(Below, NDIS_STATUS_SEND_ABORTED);
}

TEST(a_module_that_is_detached_and_attached_again_has_its_device_back_without_rules) {
    SIM_PACKET *Packets[HELD];
    Load();
    Limit(VM1);
    HoldMany(Packets);
    uint32_t Id = rig.device_id;

    SimDetachModule(&Switch);
    ExpectAllBack(Packets, NDIS_STATUS_PAUSED);
    assert_int_equal(ChooseDevice("adapter"), 1);
    assert_int_not_equal(rig.device_id, Id);
    assert_int_equal(SimAttachModule(&Switch), NDIS_STATUS_SUCCESS);
    Expect(Begin(&Switch, (SIM_SEND){Vm1Port}), NDIS_STATUS_PAUSED);
    assert_int_equal(SimRestartModule(&Switch), NDIS_STATUS_SUCCESS);

    assert_int_equal(ChooseDevice("switch"), 2);
    assert_int_equal(rig.device_id, Id);
    for (int Count = 0; Count < 50; Count++) {
        Expect(Begin(&Switch, (SIM_SEND){Vm1Port, 1000}), NDIS_STATUS_SUCCESS);
    }
}

TEST(an_adapter_that_is_not_ethernet_is_left_alone) {
    static SIM_ADAPTER Modem = {"\\DEVICE\\NDISWANIP", "WAN Miniport", NdisMediumWan};
    SimAddAdapter(&Modem);
    Load();
    assert_int_equal(Modem.State, SimDetached);
}

TEST(oid_requests_pass_through_with_their_answers_and_cancellations) {
    Load();
    for (int Pends = 0; Pends < 2; Pends++) {
        Ethernet.PendsOids = Pends;
        NDIS_OID Answer = 0;
        NDIS_OID_REQUEST Request = {.DATA.QUERY_INFORMATION = {0x10107, &Answer, 1}};
        assert_int_equal(SimRequestOid(&Ethernet, &Request), NDIS_STATUS_BUFFER_TOO_SHORT);
        Request.DATA.QUERY_INFORMATION.InformationBufferLength = Request.DATA.QUERY_INFORMATION.BytesNeeded;
        assert_int_equal(SimRequestOid(&Ethernet, &Request), NDIS_STATUS_SUCCESS);
        assert_int_equal(Answer, 0x10107);
        assert_int_equal(Request.DATA.QUERY_INFORMATION.BytesWritten, sizeof Answer);
    }
    SimCancelOid(&Ethernet, CancelIds);
    assert_ptr_equal(Ethernet.CancelledRequest, CancelIds);
}

/* Whatever fails, every packet goes down. */
static void UseBothModules(void) {
    if (NT_SUCCESS(TryLoad())) {
        for (int Each = 0; Each < 2; Each++) {
            ChooseDevice(Each == 0 ? "adapter" : "switch");
            begin_batch();
            add_policy(NULL, (service_call){.queue = 1, .mark = &Expedited});
            send_message();
        }
    }
    SimDisconnectNic(&Switch, Vm2Port);
    SimConnectNic(&Switch, Vm2Port, NdisSwitchNicTypeSynthetic, VM2_ID);
    Expect(Begin(&Ethernet, (SIM_SEND){0, 600, .MdlBytes = 40}), NDIS_STATUS_SUCCESS);
    Expect(Begin(&Switch, (SIM_SEND){Vm2Port, 600}), NDIS_STATUS_SUCCESS);
    StopBench();
}

TEST(each_call_that_can_fail_fails_in_turn_and_no_packet_is_lost_nor_anything_leaked) {
    long Nth = 0;
    do {
        SimFailCall(++Nth);
        UseBothModules();
    } while (SimFailCall(0) == 0);
    assert_in_range(Nth, 70, 300);
}
