/* Loading, attaching, detaching and unloading, also when calls fail. */
#include "bench.h"

TEST(the_roles_decide_which_volumes_are_attached_and_a_bad_value_stops_the_load) {
    PFLT_VOLUME Mup = MountMup(true);
    PFLT_VOLUME Fat = SimMountDisk("\\Device\\HarddiskVolume1", FLT_FSTYPE_FAT);
    for (ULONG Roles = 0; Roles <= 8; Roles++) {
        SimSetParameter("Roles", REG_DWORD, Roles);
        bool Valid = Roles >= 1 && Roles <= 5;
        assert_int_equal(TryLoad(), Valid ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER);
        assert_int_equal(Mup->Instance != NULL, Valid && Roles % 2 == 1);
        assert_int_equal(Ntfs->Instance != NULL, Valid && Roles > 1);
        assert_null(Fat->Instance);
        StopBench();
    }
    SimSetParameter("Roles", REG_SZ, 1);
    assert_int_equal(TryLoad(), STATUS_INVALID_PARAMETER);
    assert_int_equal(SimTraced("BadSetting", STATUS_INVALID_PARAMETER), 5);
}

TEST(unloading_sends_down_what_is_held_and_leaves_what_is_below) {
    StartLimitedServer();
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_IO *Requests[50] = {BeginHeld(File, Transfer(IRP_MJ_WRITE))};
    SimSetDiskSpeed(Ntfs, HOST_FOREVER);
    Requests[1] = Begin(OpenAs(&Vm2, Ntfs, LOCAL_DISK), IRP_MJ_WRITE);
    for (size_t Index = 2; Index < RTL_NUMBER_OF(Requests); Index++) {
        Requests[Index] = Begin(File, Index % 10 == 0 ? IRP_MJ_FLUSH_BUFFERS : IRP_MJ_WRITE);
    }

    Unload();
    SimSetDiskSpeed(Ntfs, 0);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Requests); Index++) {
        Expect(Requests[Index], STATUS_SUCCESS);
    }
    Expect(Begin(File, IRP_MJ_READ), STATUS_SUCCESS);
    SimClose(File);
}

TEST(a_volume_that_is_detached_and_attached_again_has_its_device_back_without_rules) {
    StartLimitedServer();
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_IO *Held = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    uint32_t Id = rig.device_id;
    TakeEvents(IOFLOW_ROLE_SERVER);

    SimTearDown(Ntfs);
    Expect(Held, STATUS_SUCCESS);
    assert_int_equal(TakeEvents(IOFLOW_ROLE_SERVER), IOFLOW_EVENT_DEVICES);
    assert_int_equal(ChooseDevice(SHARE), 0);
    assert_int_equal(SimAttach(Ntfs), STATUS_SUCCESS);
    assert_int_equal(ChooseDevice(SHARE), 1);
    assert_int_equal(rig.device_id, Id);
    assert_int_equal(AwaitAttribution(OpenAs(&Vm1, Ntfs, LOCAL_DISK), VM1).flags, IOFLOW_FLOW_RULE_MISS);
}

TEST(a_volume_that_is_mounted_again_is_governed_while_the_old_one_lingers_and_afterwards) {
    StartLimitedServer();
    PFLT_VOLUME Again = SimMountDisk(VOLUME, FLT_FSTYPE_NTFS);
    assert_int_equal(ChooseDevice(SHARE), 1);
    LimitVm1();
    SIM_IO *Held = BeginHeld(OpenAs(&Vm1, Again, LOCAL_DISK), Transfer(IRP_MJ_READ));

    SimTearDown(Ntfs);
    assert_int_equal(report_of(VM1).held, 1);
    SimRelease(Held);
}

static void Close(void *File) {
    SimClose(File);
}

TEST(cleanup_waits_for_a_query_of_the_files_name) {
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    StartLimitedServer();
    File->StallsNameQueries = true;
    Expect(Begin(File, IRP_MJ_READ), STATUS_SUCCESS);
    AwaitFlag(&File->NameWasQueried);

    TASK *Closing = StartTask(Close, File);
    host_sleep(100 * MS);
    assert_false(File->CleanedUp);
    File->StallsNameQueries = false;
    AwaitTask(Closing);
}

TEST(a_handle_that_could_not_be_resolved_is_counted_and_tried_again) {
    StartLimitedServer();
    int Unresolved = 0;
    for (long Nth = 2, Left = 0; Left == 0; Nth++) {
        SimFailCall(Nth);
        SIM_FILE *File = OpenAs(&Vm2, Ntfs, LOCAL_DISK);
        Left = SimFailCall(0);
        uint64_t Before = Bypassed(IOFLOW_BYPASS_UNRESOLVED);
        long Failures = SimTraced("Unresolved", STATUS_INSUFFICIENT_RESOURCES);
        if (Failures > Unresolved) {
            Unresolved++;
            Expect(Begin(File, IRP_MJ_READ), STATUS_SUCCESS);
            assert_int_equal(Bypassed(IOFLOW_BYPASS_UNRESOLVED), Before + 1);
            SimAdvanceClock(SECOND);
            AwaitAttribution(File, VM2);
        }
        SimClose(File);
    }
    assert_in_range(Unresolved, 3, 10);
}

/* Whatever fails, every request of the user's succeeds. */
static void UseBothStages(PFLT_VOLUME Mup) {
    SIM_FILE *Early = OpenAs(&Vm1, Mup, REMOTE_DISK);
    bool Loaded = NT_SUCCESS(TryLoad());
    for (ioflow_role Role = IOFLOW_ROLE_CLIENT; Loaded && Role <= IOFLOW_ROLE_SERVER; Role++) {
        Talk(Role);
        begin_message(IOFLOW_DIRECTORY);
        add_place(Role == IOFLOW_ROLE_CLIENT ? "//fs1/vms" : SHARE_ROOT, SHARE, 0);
        add_host("HV1", HV1_ACCOUNT, "10.0.0.1", 0);
        send_message();
        Talk(Role);
        WriteLimitOnVm1();
        add_rule((rule_call){.id = 2, .operations = 4});
        send_message();
    }
    SIM_FILE *File = OpenAs(&Vm1, Mup, REMOTE_DISK);
    SIM_IO *Requests[8];
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Requests); Index++) {
        SIM_REQUEST Request = Transfer(Index == 6 ? IRP_MJ_FLUSH_BUFFERS : IRP_MJ_WRITE);
        Request.UserBuffer = Request.Length != 0;
        Requests[Index] = BeginRequest(Index < 2 ? Early : File, Request);
    }
    StopBench();
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Requests); Index++) {
        Expect(Requests[Index], STATUS_SUCCESS);
    }
    SimClose(File);
    SimClose(Early);
}

TEST(each_call_that_can_fail_fails_in_turn_and_no_request_is_lost_nor_anything_leaked) {
    PFLT_VOLUME Mup = MountMup(true);
    long Nth = 0;
    do {
        SimFailCall(++Nth);
        UseBothStages(Mup);
    } while (SimFailCall(0) == 0);
    assert_in_range(Nth, 100, 1000);
}
