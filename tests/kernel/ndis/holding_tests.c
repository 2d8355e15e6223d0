/* Ceilings, priorities and drops. */
#include "bench.h"

static const SIM_SEND FromVm1 = {Vm1Port, 1000};
static atomic_ullong PassedBytes;
static atomic_long Returned;

TEST(a_held_packet_goes_down_when_it_is_due_and_another_vm_does_not_wait) {
    Load();
    Limit(VM1);
    SIM_PACKET *Held = BeginHeld(&Switch, FromVm1);
    for (int Count = 0; Count < 50; Count++) {
        Expect(Begin(&Switch, (SIM_SEND){Vm2Port, 1000}), NDIS_STATUS_SUCCESS);
    }
    assert_false(Held->WentDown);

    SimAdvanceClock(25 * MS);
    assert_false(Await(Held, NDIS_STATUS_SUCCESS)->WasCloned);
    SimFreePacket(Held);
}

static void CountAndFree(SIM_PACKET *Packet) {
    PassedBytes += Packet->Status == NDIS_STATUS_SUCCESS ? SimWireBytes(Packet) : 0;
    SimFreePacket(Packet);
    Returned++;
}

static bool HaveAllReturned(void *Count) {
    return Returned == *(long *)Count;
}

static bool HasNoneInFlight(void *Count) {
    return Returned + HeldCount() == *(long *)Count;
}

/* Offers a list each millisecond, and returns the bytes that pass in the second after the burst is spent. */
static uint64_t Flood(SIM_SEND Send, uint64_t BytesPerSecond) {
    begin_batch();
    add_bucket(1, 0, BytesPerSecond, 0);
    add_policy(VM1, (service_call){.queue = 1, .size = 16, .buckets = {1}});
    commit();
    Send.Done = CountAndFree;
    uint64_t Marks[2] = {0};
    long Sent = Returned;
    for (size_t Span = 0; Span < 2; Span++) {
        for (int Step = 0; Step < (Span == 0 ? 200 : 1000); Step++, Sent++) {
            SimAdvanceClock(MS);
            Begin(&Switch, Send);
            assert_true(Step != 0 || SimEventually(HasNoneInFlight, &(long){Sent + 1}, PATIENCE_NS));
        }
        assert_true(SimEventually(HasNoneInFlight, &Sent, PATIENCE_NS));
        Marks[Span] = PassedBytes;
    }
    SimAdvanceClock(SECOND);
    assert_true(SimEventually(HaveAllReturned, &Sent, PATIENCE_NS));
    return Marks[1] - Marks[0];
}

TEST(a_ceiling_holds_within_one_percent_of_the_bytes_on_the_wire_for_frames_lists_and_large_sends) {
    Load();
    assert_within(Flood(FromVm1, 500000), 500000, 0.01);
    assert_within(Flood((SIM_SEND){Vm1Port, 600, .Udp = true, .MoreFrames = 2}, 1000000), 1000000, 0.01);
    assert_within(Flood((SIM_SEND){Vm1Port, 5 * SIM_MSS, .Ipv6 = true, .Options = true, .Offload = SimLsoV2}, 4000000),
                  4000000, 0.01);
    assert_int_equal(report_of(VM1).written_bytes, PassedBytes);
}

TEST(packets_past_the_queues_size_or_the_hold_limit_are_dropped_and_counted) {
    Load();
    Limit(VM1);
    SIM_PACKET *Packets[70] = {BeginHeld(&Switch, FromVm1)};
    for (size_t Index = 1; Index < RTL_NUMBER_OF(Packets); Index++) {
        Packets[Index] = Begin(&Switch, FromVm1);
    }
    for (size_t Index = 64; Index < RTL_NUMBER_OF(Packets); Index++) {
        Expect(Packets[Index], NDIS_STATUS_FAILURE);
    }
    assert_int_equal(HeldCount(), 64);

    SimAdvanceClock(200 * MS);
    uint64_t Passed = 0;
    for (size_t Index = 0; Index < 64; Index++) {
        AwaitFlag(&Packets[Index]->Completed);
        Passed += Packets[Index]->WentDown;
        Expect(Packets[Index], Index < Passed ? NDIS_STATUS_SUCCESS : NDIS_STATUS_FAILURE);
    }
    assert_in_range(Passed, 1, 21);
    assert_int_equal(report_of(VM1).dropped, RTL_NUMBER_OF(Packets) - Passed);
}

/* Of two packets that wait for a full window, whether the later one goes down first. */
static bool Overtakes(uint8_t Priority) {
    const SIM_SEND Bulk = {0, 1000, .ToPort = 80};
    const SIM_SEND Urgent = {0, 1000, .ToPort = 445};
    begin_batch();
    add_costs((costs_call){.window_ns = 100000, .hold_limit_ns = SECOND});
    AddPortPolicy(80, (service_call){.queue = 1, .priority = 4});
    AddPortPolicy(445, (service_call){.queue = 2, .priority = Priority});
    commit();
    Expect(Begin(&Ethernet, Bulk), NDIS_STATUS_SUCCESS);
    Expect(Begin(&Ethernet, Urgent), NDIS_STATUS_SUCCESS);

    Ethernet.Stalls = true;
    SIM_PACKET *Packets[] = {Begin(&Ethernet, Bulk), Begin(&Ethernet, Bulk), Begin(&Ethernet, Urgent)};
    AwaitFlag(&Packets[0]->WentDown);
    assert_false(Packets[1]->WentDown);
    while (!Packets[0]->Completed || !Packets[1]->Completed || !Packets[2]->Completed) {
        SimCompleteSends(&Ethernet, 1, NDIS_STATUS_SUCCESS);
    }
    Ethernet.Stalls = false;
    bool Overtook = Packets[2]->Place < Packets[1]->Place;
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Expect(Packets[Index], NDIS_STATUS_SUCCESS);
    }
    return Overtook;
}

TEST(behind_a_full_window_the_higher_priority_goes_down_first) {
    Load();
    ChooseDevice("adapter");
    assert_true(Overtakes(6));
    assert_false(Overtakes(1));
}

TEST(a_burst_on_a_new_connection_keeps_its_order_and_what_is_past_the_limit_is_dropped) {
    static SIM_PACKET *Packets[4100];
    Load();
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Packets[Index] = SimMakePacket((SIM_SEND){Vm1Port});
    }
    SimSend(&Switch, Packets, RTL_NUMBER_OF(Packets));
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Await(Packets[Index], Index < 4096 ? NDIS_STATUS_SUCCESS : NDIS_STATUS_FAILURE);
        assert_true(Index >= 4096 || Packets[Index]->Place == (long)Index);
        SimFreePacket(Packets[Index]);
    }
    Unload();
    assert_int_equal(SimTraced("Overrun", STATUS_INSUFFICIENT_RESOURCES), 1);
}

static bool HasFewerBlocksThan(void *Count) {
    return SimCounted(SimPoolBlock) < *(long *)Count;
}

TEST(connections_that_have_been_idle_for_half_a_minute_are_freed) {
    Load();
    long Before = SimCounted(SimPoolBlock);
    SIM_PACKET *Packets[300];
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Packets[Index] = Begin(&Ethernet, (SIM_SEND){.FromPort = (USHORT)Index});
    }
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Packets); Index++) {
        Expect(Packets[Index], NDIS_STATUS_SUCCESS);
    }
    /* The packets stay, as spares. */
    long Spares = Before + (long)RTL_NUMBER_OF(Packets);
    assert_true(SimCounted(SimPoolBlock) >= Spares + 600);

    SimAdvanceClock(31 * SECOND);
    Expect(Begin(&Ethernet, (SIM_SEND){.Udp = true}), NDIS_STATUS_SUCCESS);
    assert_true(SimEventually(HasFewerBlocksThan, &(long){Spares + 10}, PATIENCE_NS));
}

TEST(a_udp_send_that_the_adapter_segments_is_charged_for_each_segments_headers) {
    Load();
    SIM_PACKET *Packet = SimMakePacket((SIM_SEND){Vm1Port, 5000, .Udp = true});
    NET_BUFFER_LIST_INFO(&Packet->Own.List, TcpRecvSegCoalesceInfo) = (PVOID)1000;
    Packet->ListAsSent = Packet->Own.List;

    SimSend(&Switch, &Packet, 1);
    Expect(Packet, NDIS_STATUS_SUCCESS);

    assert_int_equal(report_of(VM1).written_bytes, 5 * (1000 + 14 + 20 + 8));
}
