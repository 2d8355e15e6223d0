/* The communication port, and what it is given. */
#include "bench.h"

static UCHAR Reply[IOFLOW_REPLY_MINIMUM];

static NTSTATUS Send(PFLT_PORT Port, void *Input, ULONG Length, void *Output, ULONG Capacity) {
    ULONG Returned = 0;
    NTSTATUS Status = SimPortSend(Port, Input, Length, Output, Capacity, &Returned);
    assert_true(NT_SUCCESS(Status) || Returned == 0);
    return Status;
}

TEST(the_port_takes_one_slave_per_stage_and_only_an_administrator) {
    Load();
    const ULONG Greeting[] = {1, IOFLOW_ROLE_SERVER, 0, 0xffffffff};
    PFLT_PORT First = NULL;
    PFLT_PORT Port = NULL;
    SimThread()->Process = &Alice;
    assert_int_equal(SimPortConnect("\\IOFlowPort", Greeting, 12, &Port), STATUS_ACCESS_DENIED);
    SimThread()->Process = &Slave;
    assert_int_equal(SimPortConnect("\\IOFlowPort", NULL, 0, &Port), STATUS_INVALID_PARAMETER);
    assert_int_equal(SimPortConnect("\\IOFlowPort", Greeting, 11, &Port), STATUS_INVALID_PARAMETER);
    assert_int_equal(SimPortConnect("\\IOFlowPort", Greeting + 1, 12, &Port), STATUS_REVISION_MISMATCH);
    assert_int_equal(Connect(IOFLOW_ROLE_GUEST, 0, &Port), STATUS_NOT_SUPPORTED);
    assert_int_equal(Connect(IOFLOW_ROLE_SERVER, 3, &Port), STATUS_NOT_SUPPORTED);

    assert_int_equal(SimPortConnect("\\IOFlowPort", Greeting, sizeof Greeting, &First), STATUS_SUCCESS);
    assert_int_equal(Connect(IOFLOW_ROLE_SERVER, 0, &Port), STATUS_DEVICE_BUSY);
    SimPortClose(First);
    assert_int_equal(Connect(IOFLOW_ROLE_SERVER, 0, &Port), STATUS_SUCCESS);
    Unload();
    assert_int_equal(Send(Port, Reply, 4, Reply, sizeof Reply), STATUS_PORT_DISCONNECTED);
}

TEST(the_port_survives_buffers_that_fault_or_are_missing_short_or_misaligned) {
    Load();
    PFLT_PORT Calls = NULL;
    PFLT_PORT Events = NULL;
    Connect(IOFLOW_ROLE_SERVER, 0, &Calls);
    Connect(IOFLOW_ROLE_SERVER, 1, &Events);
    UCHAR Padded[] = {0xff, 10, 0, 0, 0, 6, 0, 0, 0, IOFLOW_GET_QUEUE_INFO, 0};
    UCHAR *Message = Padded + 1;
    void *Bad = host_bad_page();

    assert_int_equal(Send(Calls, Bad, 10, Reply, sizeof Reply), STATUS_INVALID_USER_BUFFER);
    assert_int_equal(Send(Calls, Message, 10, Bad, sizeof Reply), STATUS_INVALID_USER_BUFFER);
    assert_int_equal(Send(Calls, NULL, 10, Reply, sizeof Reply), STATUS_INVALID_PARAMETER);
    assert_int_equal(Send(Calls, Message, 0, Reply, sizeof Reply), STATUS_INVALID_PARAMETER);
    assert_int_equal(Send(Calls, Message, 10, NULL, sizeof Reply), STATUS_INVALID_PARAMETER);
    assert_int_equal(Send(Calls, Message, 10, Reply, sizeof Reply - 1), STATUS_BUFFER_TOO_SMALL);
    assert_int_equal(Send(Calls, Bad, 0xffffffff, Reply, sizeof Reply), STATUS_INVALID_BUFFER_SIZE);
    assert_int_equal(Send(Events, Message, 4, Reply, IOFLOW_EVENT_MESSAGE_LENGTH - 1), STATUS_BUFFER_TOO_SMALL);
    assert_int_equal(Send(Calls, Message, 10, Reply, sizeof Reply), STATUS_SUCCESS);
    assert_int_equal(Reply[8], IOFLOW_RESULT);
    assert_int_equal(Reply[10], IOFLOW_OK);
}

TEST(a_directory_that_is_refused_leaves_the_last_one) {
    StartLimitedServer();
    begin_message(IOFLOW_DIRECTORY);
    for (int Count = 0; Count <= 256; Count++) {
        add_place("/Device/HarddiskVolume3/a", "a", 0);
    }
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    begin_message(IOFLOW_DIRECTORY);
    add_place("", "no root", 0);
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    begin_message(IOFLOW_DIRECTORY);
    add_disk("/a", VM1, "HV1");
    rig.message.length--;
    assert_int_equal(send_message(), IOFLOW_MALFORMED);

    SimRelease(BeginHeld(OpenAs(&Vm1, Ntfs, LOCAL_DISK), Transfer(IRP_MJ_READ)));
}

TEST(no_damaged_message_loses_a_held_request) {
    StartLimitedServer();
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_IO *Requests[200];
    int Refused = 0;
    for (size_t Round = 0; Round < 10 * RTL_NUMBER_OF(Requests); Round++) {
        if (Round % 10 == 0) {
            Requests[Round / 10] = Begin(File, IRP_MJ_WRITE);
        }
        if (Round % 4 != 0) {
            WriteLimitOnVm1();
        } else {
            begin_message(IOFLOW_DIRECTORY);
            add_place(SHARE_ROOT, SHARE, 0);
            add_host("HV1", HV1_ACCOUNT, "10.0.0.1", 0);
        }
        rig.message.bytes[rig_random(rig.message.length)] = (uint8_t)rig_random(256);
        Refused += send_message() != IOFLOW_OK;
    }
    SimAdvanceClock(21 * SECOND);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Requests); Index++) {
        Expect(Requests[Index], STATUS_SUCCESS);
    }
    assert_in_range(Refused, 100, 1999);
}
