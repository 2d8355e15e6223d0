/* The control device: who may use it, bad requests, and events. */
#include "bench.h"

static PFILE_OBJECT Open(void) {
    PFILE_OBJECT File = NULL;
    assert_int_equal(SimOpenDevice(DEVICE, &File), STATUS_SUCCESS);
    return File;
}

/* Sends the rig's last message. */
static SIM_IRP *Start(PFILE_OBJECT File, ULONG Code, ULONG Length, ULONG Capacity) {
    SIM_IRP *Irp = SimPrepareControl(File, Code, rig.message.bytes, Length, Capacity);
    SimStartControl(Irp);
    return Irp;
}

static NTSTATUS End(SIM_IRP *Irp) {
    return SimEndControl(Irp, NULL, NULL);
}

static SIM_IRP *Listen(PFILE_OBJECT File) {
    return Start(File, IOCTL_EVENTS, 0, IOFLOW_EVENT_MESSAGE_LENGTH);
}

static uint32_t EventsOf(SIM_IRP *Irp) {
    UCHAR Message[IOFLOW_EVENT_MESSAGE_LENGTH] = {0};
    assert_int_equal(SimEndControl(Irp, Message, NULL), STATUS_SUCCESS);
    return Message[IOFLOW_EVENT_MESSAGE_LENGTH - 4];
}

TEST(the_device_admits_only_administrators_and_one_slave_at_a_time) {
    Load();
    PFILE_OBJECT File = NULL;
    SimThread()->Process = &(EPROCESS){103, "S-1-5-21-1-2-3-1104", false};
    assert_int_equal(SimOpenDevice(DEVICE, &File), STATUS_ACCESS_DENIED);
    assert_int_equal(SimOpenDevice(DEVICE "\\below", &File), STATUS_ACCESS_DENIED);
    SimThread()->Process = NULL;

    File = Open();
    ULONG Length = (ULONG)rig.message.length;
    assert_int_equal(End(Start(File, IOCTL_CALL, Length, IOFLOW_REPLY_MINIMUM)), STATUS_DEVICE_BUSY);
    HangUp();
    assert_int_equal(End(Start(File, IOCTL_CALL, Length, IOFLOW_REPLY_MINIMUM)), STATUS_SUCCESS);
    SimCloseDevice(File);
}

TEST(requests_with_bad_codes_or_buffers_are_refused) {
    Load();
    PFILE_OBJECT File = Open();
    assert_int_equal(End(Start(File, IOCTL_EVENTS + 4, 0, 0)), STATUS_INVALID_DEVICE_REQUEST);
    assert_int_equal(End(Start(File, IOCTL_CALL, 0, IOFLOW_REPLY_MINIMUM)), STATUS_INVALID_BUFFER_SIZE);
    assert_int_equal(End(Start(File, IOCTL_CALL, 10, IOFLOW_REPLY_MINIMUM - 1)), STATUS_BUFFER_TOO_SMALL);
    assert_int_equal(End(Start(File, IOCTL_EVENTS, 0, IOFLOW_EVENT_MESSAGE_LENGTH - 1)), STATUS_BUFFER_TOO_SMALL);
    assert_int_equal(send_bytes((const uint8_t *)"junk", 3), IOFLOW_MALFORMED);
    SimCloseDevice(File);
}

TEST(a_request_for_events_ends_with_an_event_a_cancellation_or_its_handle) {
    Load();
    PFILE_OBJECT File = Open();
    assert_int_equal(EventsOf(Listen(File)), IOFLOW_EVENT_DEVICES);
    SIM_IRP *Waiting = Listen(File);
    assert_false(SimControlHasEnded(Waiting));
    assert_int_equal(End(Listen(File)), STATUS_DEVICE_BUSY);

    begin_batch();
    add_costs((costs_call){IOFLOW_DEVICE_REPORT_ACTIVITY, .hold_limit_ns = SECOND});
    commit();
    Expect(Begin(&Switch, (SIM_SEND){Vm1Port}), NDIS_STATUS_SUCCESS);
    assert_int_not_equal(EventsOf(Waiting), 0);

    /* The packet may have raised a second event. */
    while (SimControlHasEnded(Waiting = Listen(File))) {
        assert_int_not_equal(EventsOf(Waiting), 0);
    }
    SimCancelControl(Waiting);
    assert_int_equal(End(Waiting), STATUS_CANCELLED);
    Waiting = Listen(File);
    SimCloseDevice(Open());
    assert_false(SimControlHasEnded(Waiting));
    SimCloseDevice(File);
    assert_int_equal(End(Waiting), STATUS_CANCELLED);
}

static void Cancel(void *Irp) {
    SimCancelControl(Irp);
}

TEST(a_cancellation_races_with_the_request_and_with_its_event_and_no_event_is_lost) {
    Load();
    PFILE_OBJECT File = Open();
    EventsOf(Listen(File));
    SimSeed(1, true);
    for (unsigned long Round = 0; Round < 5 * SeedCount(4); Round++) {
        SIM_IRP *Irp = SimPrepareControl(File, IOCTL_EVENTS, "", 0, IOFLOW_EVENT_MESSAGE_LENGTH);
        TASK *Cancelling = StartTask(Cancel, Irp);
        host_sleep(SimRandom(2) * SimRandom(100000));
        SimStartControl(Irp);
        if (Round % 2 == 0) {
            SimDetachModule(&Ethernet);
        } else {
            assert_int_equal(SimAttachModule(&Ethernet), NDIS_STATUS_SUCCESS);
            assert_int_equal(SimRestartModule(&Ethernet), NDIS_STATUS_SUCCESS);
        }
        AwaitTask(Cancelling);
        if (End(Irp) == STATUS_CANCELLED) {
            assert_int_equal(EventsOf(Listen(File)), IOFLOW_EVENT_DEVICES);
        }
    }
    SimCloseDevice(File);
}
