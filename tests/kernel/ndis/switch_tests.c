/* Whose packet it is, on a Hyper-V switch. */
#include "bench.h"

/* Each sender has a DSCP of its own: 1 and 2 for the VMs, and 3 for any other. */
static void MarkBySender(void) {
    const char *const Senders[] = {VM1, VM2, NULL};
    begin_batch();
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Senders); Index++) {
        add_policy(Senders[Index], (service_call){Index + 1, .mark = &(ioflow_mark){(uint8_t)(Index + 1), 0}});
    }
    commit();
}

static int SenderAt(NDIS_SWITCH_PORT_ID Port) {
    return DscpOf(&Switch, (SIM_SEND){Port});
}

TEST(a_packet_is_its_ports_vms_whatever_its_addresses_and_what_comes_from_the_wire_is_left_alone) {
    Switch.PendsOids = true;
    Load();
    MarkBySender();
    assert_int_equal(SenderAt(Vm1Port), 1);
    assert_int_equal(SenderAt(Vm2Port), 2);
    assert_int_equal(SenderAt(HostPort), 3);
    assert_int_equal(SenderAt(ExternalPort), 0);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_UNRESOLVED), 0);
    assert_int_equal(SenderAt(99), 0);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_UNRESOLVED), 1);
}

TEST(a_vm_that_disconnects_has_its_packets_back_and_its_port_can_go_to_another) {
    Load();
    Limit(VM1);
    SIM_PACKET *Held = BeginHeld(&Switch, (SIM_SEND){Vm1Port, 1000});
    SimDisconnectNic(&Switch, Vm1Port);
    Expect(Held, NDIS_STATUS_FAILURE);

    MarkBySender();
    assert_int_equal(SenderAt(Vm1Port), 0);
    SimConnectNic(&Switch, Vm1Port, NdisSwitchNicTypeSynthetic, VM2_ID);
    assert_int_equal(SenderAt(Vm1Port), 2);
}

TEST(a_nic_whose_vm_name_is_no_guid_counts_as_the_hosts_and_is_traced) {
    const char *const Names[] = {"", "sql1", "5D9E9825-1973-4B27-9AF1-BA77940A406G",
                                 "5D9E9825+1973-4B27-9AF1-BA77940A4066", ("{" VM1_ID "0")};
    Load();
    MarkBySender();
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Names); Index++) {
        SimConnectNic(&Switch, 40, NdisSwitchNicTypeSynthetic, Names[Index]);
        assert_int_equal(SenderAt(40), 3);
        SimDisconnectNic(&Switch, 40);
    }
    assert_int_equal(SimTraced("VmConnected", STATUS_INVALID_PARAMETER), RTL_NUMBER_OF(Names));
}

TEST(a_switch_that_is_not_yet_active_is_surveyed_when_it_becomes_so) {
    Switch.Inactive = true;
    Load();
    MarkBySender();
    SimActivateSwitch(&Switch);
    assert_int_equal(SenderAt(Vm1Port), 1);
}

static bool IsVm1At40(void *Unused) {
    return SenderAt(40) == 1;
}

TEST(a_port_that_was_missed_for_want_of_memory_is_found_later) {
    Load();
    MarkBySender();
    SimFailCall(1);
    SimConnectNic(&Switch, 40, NdisSwitchNicTypeSynthetic, VM1_ID);
    assert_int_equal(SimFailCall(0), 0);
    /* A new connection wakes the classifier, which would otherwise take up to a second. */
    assert_int_equal(SenderAt(Vm2Port), 2);
    assert_true(SimEventually(IsVm1At40, NULL, PATIENCE_NS));
}

TEST(a_vm_that_sprays_new_connections_does_not_delay_anothers) {
    static SIM_PACKET *Packets[201];
    Load();
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Packets[Index] = SimMakePacket((SIM_SEND){Index < 200 ? Vm1Port : Vm2Port, .FromPort = (USHORT)Index});
    }

    SimSend(&Switch, Packets, RTL_NUMBER_OF(Packets));

    assert_int_equal(Await(Packets[200], NDIS_STATUS_SUCCESS)->Place, 1);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Expect(Packets[Index], NDIS_STATUS_SUCCESS);
    }
}

TEST(packets_that_stay_below_leave_the_window_to_other_vms) {
    Load();
    begin_batch();
    add_costs((costs_call){.window_ns = 1, .hold_limit_ns = SECOND});
    commit();
    Switch.Stalls = true;
    SIM_PACKET *Slow = Begin(&Switch, (SIM_SEND){Vm1Port});
    AwaitFlag(&Slow->WentDown);
    SIM_PACKET *Other = BeginHeld(&Switch, (SIM_SEND){Vm2Port});

    SimAdvanceClock(25 * MS);

    AwaitFlag(&Other->WentDown);
    while (!Other->Completed) {
        SimCompleteSends(&Switch, 2, NDIS_STATUS_SUCCESS);
    }
    Expect(Slow, NDIS_STATUS_SUCCESS);
    Expect(Other, NDIS_STATUS_SUCCESS);
}
