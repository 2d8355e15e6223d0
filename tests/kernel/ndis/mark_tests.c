/* DSCP and 802.1p. The simulated NDIS checks each clone against its original, and each original as it comes back. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define OWN_DSCP 10
#define OWN_ECN 3
#define LARGE_PAYLOAD (2 * SIM_MSS + 333)

static FILE *Capture;
static FILE *Expected;
static long Frames;

/* Sends each kind of packet, to be marked and not, on the adapter and on the switch. */
static void SendEachKind(void (*Check)(const SIM_PACKET *Packet, bool Marked)) {
    Load();
    Mark(Expedited);
    ChooseDevice("adapter");
    Mark(Expedited);
    for (unsigned Kind = 0; Kind < 3 << 7; Kind++) {
        SIM_SEND Send = {Kind & 1 ? Vm1Port : 0,
                         .Ipv6 = Kind & 2,
                         .Udp = Kind & 4,
                         .Options = Kind & 8,
                         .ToPort = Kind & 16 ? MARKED_PORT : MARKED_PORT + 1,
                         .Offload = Kind >> 5 & 3,
                         .Vlan = Kind >> 7,
                         .FromPort = 50000,
                         .TrafficClass = OWN_DSCP << 2 | OWN_ECN,
                         .MdlBytes = (const ULONG[]){0, 7, 256, 300, 15}[Kind % 5]};
        bool Large = Send.Offload >= SimLsoV1;
        Send.Payload = Large ? LARGE_PAYLOAD : Kind % 7 * 101;
        Send.MoreFrames = Large ? 0 : Kind % SIM_MOST_FRAMES;
        if (!(Large && Send.Udp) && !(Send.Offload == SimLsoV1 && Send.Ipv6)) {
            SIM_PACKET *Packet = Await(Begin(Send.Port != 0 ? &Switch : &Ethernet, Send), NDIS_STATUS_SUCCESS);
            Check(Packet, Send.ToPort == MARKED_PORT);
            SimFreePacket(Packet);
        }
    }
}

static void CheckAtMiniport(const SIM_PACKET *Packet, bool Marked) {
    assert_int_equal(Packet->WasCloned, Marked);
    assert_int_equal(Packet->Dscp, Marked ? Expedited.dscp : OWN_DSCP);
    assert_int_equal(Packet->Priority, Marked                             ? Expedited.pcp
                                       : Packet->Send.Vlan != SimUntagged ? SIM_OWN_PRIORITY
                                                                          : -1);
    assert_true(Packet->Send.Offload != SimLsoV1 || Packet->LargeSendPayload == LARGE_PAYLOAD);
}

TEST(marks_reach_the_miniport_and_the_senders_packet_comes_back_as_it_was) {
    SendEachKind(CheckAtMiniport);
}

static void Record(const UCHAR *Frame, ULONG Length) {
    assert_int_equal(fwrite((const ULONG[]){0, 0, Length, Length}, 16, 1, Capture), 1);
    assert_int_equal(fwrite(Frame, Length, 1, Capture), 1);
}

/* What tshark must print of each frame, in the order of Decode's fields. A checksum's status is 1 if it is right. */
static void Predict(const SIM_PACKET *Packet, bool Marked) {
    const SIM_SEND *Send = &Packet->Send;
    for (ULONG Done = 0, Copy = 0; Send->Offload >= SimLsoV1 ? Done < Send->Payload : Copy <= Send->MoreFrames;
         Done += SIM_MSS, Copy++, Frames++) {
        ULONG Left = Send->Offload >= SimLsoV1 ? Send->Payload - Done : Send->Payload;
        (void)fprintf(Expected, Send->Ipv6 ? ",,,%d,%d,0x0abcde," : "%d,%d,1,,,,", Marked ? Expedited.dscp : OWN_DSCP,
                      OWN_ECN);
        (void)fprintf(Expected, Marked || Send->Vlan != SimUntagged ? "%d,%d," : ",,",
                      Marked ? Expedited.pcp : SIM_OWN_PRIORITY, Send->Vlan != SimUntagged ? SIM_VLAN_ID : 0);
        (void)fprintf(Expected, Send->Udp ? ",,1,%u,\n" : "1,%u,,,\n",
                      Send->Udp ? Left + 8 : (Left < SIM_MSS ? Left : SIM_MSS));
    }
}

static FILE *Decode(void) {
    char *const Command[] = {"tshark",
                             "-nr-",
                             "-Tfields",
                             "-Eseparator=,",
                             "-oip.check_checksum:TRUE",
                             "-otcp.check_checksum:TRUE",
                             "-oudp.check_checksum:TRUE",
                             "-eip.dsfield.dscp",
                             "-eip.dsfield.ecn",
                             "-eip.checksum.status",
                             "-eipv6.tclass.dscp",
                             "-eipv6.tclass.ecn",
                             "-eipv6.flow",
                             "-evlan.priority",
                             "-evlan.id",
                             "-etcp.checksum.status",
                             "-etcp.len",
                             "-eudp.checksum.status",
                             "-eudp.length",
                             "-e_ws.malformed",
                             NULL};
    FILE *Decoded = tmpfile();
    posix_spawn_file_actions_t Files;
    posix_spawn_file_actions_init(&Files);
    posix_spawn_file_actions_adddup2(&Files, fileno(Capture), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&Files, fileno(Decoded), STDOUT_FILENO);
    /* It warns there of being run as root. */
    posix_spawn_file_actions_addopen(&Files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t Child = 0;
    int Status = 0;
    if (posix_spawnp(&Child, Command[0], &Files, NULL, Command, environ) != 0) {
        fail_msg("there is no tshark; ./build.sh test installs it");
    }
    assert_int_equal(waitpid(Child, &Status, 0), Child);
    assert_int_equal(Status, 0);
    rewind(Decoded);
    return Decoded;
}

TEST(tshark_finds_the_marks_and_right_checksums_in_every_frame_on_the_wire) {
    Capture = tmpfile();
    Expected = tmpfile();
    /* pcap 2.4, of Ethernet. */
    assert_int_equal(fwrite((const ULONG[]){0xa1b2c3d4, 0x40002, 0, 0, 0xffff, 1}, 24, 1, Capture), 1);
    Ethernet.Tap = Switch.Tap = Record;
    SendEachKind(Predict);
    rewind(Capture);
    rewind(Expected);

    FILE *Decoded = Decode();
    char Lines[2][256];
    while (fgets(Lines[0], sizeof Lines[0], Expected) != NULL) {
        assert_non_null(fgets(Lines[1], sizeof Lines[1], Decoded));
        assert_string_equal(Lines[1], Lines[0]);
    }
    assert_null(fgets(Lines[1], sizeof Lines[1], Decoded));
    assert_int_equal(Frames, 600);
}

TEST(either_mark_can_be_given_without_the_other) {
    Load();
    const SIM_SEND Send = {Vm1Port, .ToPort = MARKED_PORT, .TrafficClass = OWN_DSCP << 2, .Vlan = SimTagOutOfBand};
    const ioflow_mark Marks[] = {{0, IOFLOW_NO_MARK}, {IOFLOW_NO_MARK, 7}};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Marks); Index++) {
        Mark(Marks[Index]);
        SIM_PACKET *Packet = Await(Begin(&Switch, Send), NDIS_STATUS_SUCCESS);
        assert_int_equal(Packet->Dscp, Index == 0 ? 0 : OWN_DSCP);
        assert_int_equal(Packet->Priority, Index == 0 ? SIM_OWN_PRIORITY : 7);
        SimFreePacket(Packet);
    }
}

TEST(a_later_fragment_has_the_mark_of_its_datagrams_first) {
    Load();
    Mark(Expedited);
    for (int Ipv6 = 0; Ipv6 < 2; Ipv6++) {
        SIM_SEND Send = {Vm1Port, 1000, Ipv6, .Udp = true, .ToPort = MARKED_PORT, .Fragment = SimLaterFragment};
        assert_int_equal(DscpOf(&Switch, Send), 0);
        Send.Fragment = SimFirstFragment;
        assert_int_equal(DscpOf(&Switch, Send), Expedited.dscp);
        Send.Fragment = SimLaterFragment;
        assert_int_equal(DscpOf(&Switch, Send), Expedited.dscp);
        Send.Host++;
        assert_int_equal(DscpOf(&Switch, Send), 0);
    }
}

TEST(a_rule_matches_the_protocol_and_both_ends_addresses_and_ports) {
    Load();
    const ioflow_connection_pattern Patterns[] = {
        {true, 6, {{[10] = 0xff, 0xff, 10, 0, 0, 1}, 128, 7, 7}, {{[10] = 0xff, 0xff, 10, 0, 1, 16}, 124, 445, 445}},
        {true, 6, {{0xfd, [15] = 1}, 128, 7, 7}, {{0xfd, [14] = 1, 16}, 124, 445, 445}}};
    for (size_t Ipv6 = 0; Ipv6 < 2; Ipv6++) {
        begin_batch();
        add_rule((rule_call){.id = 1, .queue = 1, .connection = &Patterns[Ipv6]});
        add_service((service_call){.queue = 1, .mark = &Expedited});
        commit();
        for (int Wrong = 0; Wrong < 6; Wrong++) {
            SIM_SEND Send = {Vm1Port,
                             .Options = true,
                             .Ipv6 = (Wrong == 1) != Ipv6,
                             .Udp = Wrong == 2,
                             .Host = Wrong == 3 ? 32 : 31,
                             .FromPort = Wrong == 4 ? 8 : 7,
                             .ToPort = Wrong == 5 ? 446 : 445};
            assert_int_equal(DscpOf(&Switch, Send), Wrong == 0 ? Expedited.dscp : 0);
        }
    }
}

TEST(a_frame_that_is_cut_short_anywhere_passes_and_is_marked_as_far_as_it_can_be) {
    Load();
    begin_batch();
    add_policy(VM1, (service_call){.queue = 1, .mark = &Expedited});
    commit();
    for (int Ipv6 = 0; Ipv6 < 2; Ipv6++) {
        SIM_PACKET *Whole = SimMakePacket((SIM_SEND){.Ipv6 = Ipv6, .Options = true, .Vlan = SimTagInFrame});
        for (ULONG Length = 0; Length <= Whole->Length; Length++) {
            assert_int_equal(DscpOf(&Switch, (SIM_SEND){Vm1Port, Length, .Raw = Whole->Bytes, .MdlBytes = 3}),
                             Length >= (Ipv6 ? 58U : 38U) ? Expedited.dscp : -1);
        }
        SimFreePacket(Whole);
    }
}

TEST(with_no_memory_for_a_clone_the_packet_goes_down_unmarked_and_is_counted) {
    Load();
    Mark(Expedited);
    const SIM_SEND Send = {Vm1Port, 1000, .ToPort = MARKED_PORT, .MoreFrames = 1};
    assert_int_equal(DscpOf(&Switch, Send), Expedited.dscp);
    for (long Nth = 1;; Nth++) {
        SimFailCall(Nth);
        int Dscp = DscpOf(&Switch, Send);
        if (SimFailCall(0) != 0) {
            assert_int_equal(Dscp, Expedited.dscp);
            assert_in_range(Nth, 10, 20);
            return;
        }
        assert_int_equal(Dscp, 0);
        assert_int_equal(Bypassed(IOFLOW_BYPASS_NO_MEMORY), Nth);
    }
}
