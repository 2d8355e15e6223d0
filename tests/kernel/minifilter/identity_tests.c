/* Which device a file is on, and whose requests a handle carries. */
#include <stdio.h>

#include "bench.h"
#include "tag.h"

#define CHECKPOINT "data_0E8A5F3C-1B2D-4C6E-9F70-123456789ABC.avhdx"

static EPROCESS Hv1 = {201, HV1_ACCOUNT, false};

static void Declare(bool EnrolsHv1, bool MapsDisk) {
    Talk(IOFLOW_ROLE_SERVER);
    begin_message(IOFLOW_DIRECTORY);
    add_place(SHARE_ROOT, SHARE, 0);
    if (EnrolsHv1) {
        add_host("HV1", HV1_ACCOUNT, "10.0.0.1", IOFLOW_HOST_HAS_CLIENT_STAGE);
    }
    if (MapsDisk) {
        add_disk(SHARE_ROOT "/SQL/Data.vhdx", VM2, "HV1");
    }
    commit();
    Talk(IOFLOW_ROLE_SERVER);
    LimitVm1();
}

static void AssertSource(flow_report Flow, const char *Host, bool GovernedUpstream) {
    assert_string_equal(Flow.host, Host);
    assert_int_equal(Flow.flags, GovernedUpstream ? IOFLOW_FLOW_GOVERNED_UPSTREAM : 0);
}

static NTSTATUS SendTag(SIM_FILE *File, IOF_TAG Tag, ULONG Length) {
    return SimCall(File,
                   (SIM_REQUEST){IRP_MJ_FILE_SYSTEM_CONTROL, .Code = IOF_FSCTL_TAG, .Buffer = &Tag, .Length = Length});
}

static SIM_FILE *OpenRemotely(PEPROCESS Client, SIM_ECP Ecp) {
    return SimOpen((SIM_OPEN){Ntfs, LOCAL_DISK, .Impersonating = Client, .Ecp = Ecp, .Address = Hv1Address});
}

TEST(a_checkpoint_counts_as_its_base_disk_whatever_the_case_or_short_name) {
    StartLimitedServer();
    begin_batch();
    add_rule((rule_call){.id = 2, .queue = 2, .file = "données/*", .disk = "DATA.VHDX"});
    commit();
    SIM_FILE *File =
        SimOpen((SIM_OPEN){Ntfs, "\\shares\\VMS\\DONNÉES\\" CHECKPOINT, "\\SHARES\\VMS\\DONNES~1\\DATA_0~1.AVH", &Vm2});

    flow_report Flow = AwaitAttribution(File, VM2);
    assert_int_equal(Flow.queue, 2);
    assert_string_equal(Flow.disk, "data.vhdx");
    AssertSource(Flow, ".", false);
}

TEST(outside_its_shares_a_server_governs_virtual_disks_only_and_the_innermost_place_wins) {
    PFLT_VOLUME Csv = SimMountDisk("\\Device\\CSVVolume1", FLT_FSTYPE_CSVFS);
    StartLimitedServer();
    begin_message(IOFLOW_DIRECTORY);
    add_place("/Device/HarddiskVolume3", "C:", IOFLOW_PLACE_DISKS_ONLY);
    add_place(SHARE_ROOT, SHARE, 0);
    add_place("/Device/CSVVolume1", "csv", IOFLOW_PLACE_DISKS_ONLY);
    add_place("/Device/HarddiskVolume30", "not attached", 0);
    commit();
    assert_int_equal(ChooseDevice("C:"), 3);
    LimitVm1();
    const char *const Elsewhere[] = {"\\Windows\\a.dll", "\\Shares\\vms2\\notes.txt", LOCAL_DISK};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Elsewhere); Index++) {
        Expect(Begin(OpenAs(&Vm2, Ntfs, Elsewhere[Index]), IRP_MJ_READ), STATUS_SUCCESS);
    }
    assert_false(find_report(VM2, &(flow_report){0}));

    SimRelease(BeginHeld(OpenAs(&Vm1, Ntfs, "\\Hyper-V\\local.vhdx"), Transfer(IRP_MJ_READ)));
    ChooseDevice("csv");
    LimitVm1();
    SimRelease(BeginHeld(OpenAs(&Vm1, Csv, "\\clustered.vhdx"), Transfer(IRP_MJ_READ)));
}

TEST(a_guest_governs_its_users_and_takes_no_tags) {
    SimSetParameter("Roles", REG_DWORD, 4);
    Load();
    Talk(IOFLOW_ROLE_GUEST);
    begin_message(IOFLOW_DIRECTORY);
    add_place("/Device/HarddiskVolume3", "C:", 0);
    add_host("HV1", HV1_ACCOUNT, "10.0.0.1", 0);
    commit();
    ChooseDevice("C:");
    begin_batch();
    add_bucket(1, 10, 0, 0);
    add_policy(ALICE, (service_call){.queue = 1, .buckets = {1}});
    commit();

    SimRelease(
        BeginHeld(SimOpen((SIM_OPEN){Ntfs, "\\Users\\alice\\a.db", .Impersonating = &Alice}), Transfer(IRP_MJ_WRITE)));
    assert_int_equal(SendTag(OpenRemotely(&Hv1, SimSrvOpen), (IOF_TAG){1, VM1}, sizeof(IOF_TAG)), STATUS_ACCESS_DENIED);
}

TEST(a_vm_that_ran_before_the_driver_comes_under_its_ceiling) {
    SIM_FILE *Running = OpenAs(&Vm1, Ntfs, "\\Shares\\vms\\sql\\" CHECKPOINT);
    SIM_FILE *Users = OpenAs(&Alice, Ntfs, LOCAL_DISK);
    StartLimitedServer();
    Running->StallsNameQueries = true;
    Expect(Begin(Running, IRP_MJ_READ), STATUS_SUCCESS);
    Running->StallsNameQueries = false;
    AwaitAttribution(Running, LOCAL_SYSTEM);
    assert_in_range(Bypassed(IOFLOW_BYPASS_UNRESOLVED), 1, UINT64_MAX);

    begin_message(IOFLOW_DIRECTORY);
    add_place(SHARE_ROOT, SHARE, 0);
    add_disk(SHARE_ROOT "/sql/data.vhdx", VM1, "");
    commit();
    assert_int_equal(AwaitAttribution(Running, VM1).gate_count, 1);
    SimThread()->Process = &Alice;
    AwaitAttribution(Users, ALICE);
}

TEST(a_handle_follows_its_share_as_that_is_declared_removed_and_declared_again) {
    Load();
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    for (int Round = 0; Round < 2; Round++) {
        Declare(false, false);
        AwaitAttribution(File, VM1);
        SIM_IO *Held = BeginHeld(File, Transfer(IRP_MJ_WRITE));
        begin_message(IOFLOW_DIRECTORY);
        commit();
        Expect(Held, STATUS_SUCCESS);
        assert_int_equal(ChooseDevice(SHARE), 0);
    }
}

TEST(the_client_makes_a_device_at_the_first_open_and_its_io_waits_for_a_rule) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Talk(IOFLOW_ROLE_CLIENT);
    SIM_FILE *File =
        SimOpen((SIM_OPEN){Mup, REMOTE_DISK, "\\;LanmanRedirector\\;Z:00000000000003e7" REMOTE_DISK, &Vm2});
    SIM_IO *First = Begin(File, IRP_MJ_READ);
    assert_false(First->WentDown);
    assert_int_equal(TakeEvents(IOFLOW_ROLE_CLIENT), IOFLOW_EVENT_DEVICES | IOFLOW_EVENT_RULE_MISS);
    assert_int_equal(ChooseDevice(SHARE), 1);
    uint32_t Id = rig.device_id;
    LimitVm1();
    Expect(First, STATUS_SUCCESS);
    SimClose(OpenAs(&Vm2, Mup, "\\FS1\\VMS\\other"));
    assert_int_equal(ChooseDevice(SHARE), 1);

    /* The slave's cache counts on the same id after a restart. */
    Unload();
    Load();
    Talk(IOFLOW_ROLE_CLIENT);
    begin_message(IOFLOW_DIRECTORY);
    add_place("//FS1/vms", "\\\\FS1\\vms", 0);
    commit();
    rig.device_id = 0;
    ChooseDevice("\\\\FS1\\vms");
    assert_int_equal(rig.device_id, Id);
}

TEST(with_no_slave_nothing_waits_for_a_rule) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Expect(Begin(OpenAs(&Vm1, Mup, REMOTE_DISK), IRP_MJ_READ), STATUS_SUCCESS);
    Talk(IOFLOW_ROLE_CLIENT);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_NO_RULE), 1);
}

static bool HasOneDevice(void *Unused) {
    SimAdvanceClock(121 * SECOND);
    return ChooseDevice(SHARE) == 1;
}

TEST(the_client_drops_a_share_that_is_unused_and_never_takes_pipes_or_other_redirectors) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    OpenAs(&Alice, Mup, REMOTE_DISK);
    SimClose(OpenAs(&Alice, Mup, "\\dc1\\sysvol\\gpt.ini"));
    SIM_FILE *Ignored[] = {OpenAs(&Alice, Mup, "\\fs1\\ipc$\\srvsvc"), OpenAs(&Alice, Mup, "\\fs1\\root"),
                           SimOpen((SIM_OPEN){Mup, "\\tsclient\\c\\a.vhdx", .NotSmb = true}),
                           SimOpen((SIM_OPEN){Mup, "\\node2\\csv$\\a.vhdx", .Ecp = SimCsvDownLevelOpen})};
    SimOpen((SIM_OPEN){Mup, "\\fs2\\browsed\\a", .AttributesOnly = true});
    Talk(IOFLOW_ROLE_CLIENT);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Ignored); Index++) {
        Expect(Begin(Ignored[Index], IRP_MJ_READ), STATUS_SUCCESS);
    }
    assert_int_equal(ChooseDevice(SHARE), 2);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_UNRESOLVED), 0);
    assert_true(SimEventually(HasOneDevice, NULL, 30 * SECOND));
}

TEST(an_enrolled_hosts_tag_names_the_vm_and_outranks_the_map) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Declare(true, true);

    flow_report Flow = AwaitAttribution(OpenAs(&Vm1, Mup, REMOTE_DISK), VM1);
    AssertSource(Flow, "HV1", true);
    assert_int_equal(Flow.queue, 1);
    assert_int_equal(Flow.gate_count, 0);
    AssertSource(AwaitAttribution(OpenAs(NULL, Mup, REMOTE_DISK), LOCAL_SYSTEM), "HV1", true);
    assert_int_equal(SimTraced("TagSent", STATUS_SUCCESS), 2);
    assert_int_equal(SimControlsSeen(Ntfs), 0);
}

TEST(where_smb_refuses_the_tag_the_server_goes_by_its_map) {
    PFLT_VOLUME Mup = MountMup(false);
    Load();
    Declare(true, true);

    AssertSource(AwaitAttribution(OpenAs(&Vm2, Mup, "\\fs1\\vms\\sql\\" CHECKPOINT), VM2), "HV1", true);
    assert_int_equal(SimTraced("TagSent", STATUS_NOT_SUPPORTED), 1);
    /* A backup reads the same disk as itself. */
    AssertSource(AwaitAttribution(OpenAs(&Alice, Mup, REMOTE_DISK), ALICE), "HV1", false);
}

TEST(a_host_that_is_not_enrolled_cannot_tag_and_is_matched_by_its_address) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Declare(false, true);
    begin_batch();
    add_rule((rule_call){.id = 2, .queue = 2, .host = "10.0.0.*"});
    add_rule((rule_call){.id = 3, .queue = 3, .host = "FD00::*"});
    commit();

    flow_report Flow = AwaitAttribution(OpenAs(&Vm1, Mup, REMOTE_DISK), HV1_ACCOUNT);
    AssertSource(Flow, "10.0.0.1", false);
    assert_int_equal(Flow.queue, 2);
    assert_int_equal(SimTraced("TagSent", STATUS_ACCESS_DENIED), 1);
    SIM_OPEN OverIpv6 = {
        Ntfs, LOCAL_DISK, .Impersonating = &Alice, .Ecp = SimSrvOpen, (const UCHAR[16]){0xfd, [15] = 7}, true};
    Flow = AwaitAttribution(SimOpen(OverIpv6), ALICE);
    AssertSource(Flow, "fd00::7", false);
    assert_int_equal(Flow.queue, 3);
    assert_int_equal(AwaitAttribution(OpenAs(&Vm2, Ntfs, LOCAL_DISK), VM2).queue, 0);
}

TEST(a_tag_from_a_program_or_a_malformed_one_changes_nothing) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Declare(true, false);
    const IOF_TAG Tag = {IOF_TAG_VERSION, VM1};
    IOF_TAG Unterminated = Tag;
    memset(Unterminated.Sid + 1, '1', sizeof Unterminated.Sid - 1);
    SIM_FILE *Trusted = OpenRemotely(&Hv1, SimSrvOpen);

    assert_int_equal(SendTag(OpenAs(NULL, Mup, REMOTE_DISK), Tag, sizeof Tag), STATUS_ACCESS_DENIED);
    assert_int_equal(SendTag(OpenAs(&Hv1, Ntfs, LOCAL_DISK), Tag, sizeof Tag), STATUS_ACCESS_DENIED);
    assert_int_equal(SendTag(OpenRemotely(&Hv1, SimSrvOpenFromUserMode), Tag, sizeof Tag), STATUS_ACCESS_DENIED);
    assert_int_equal(SendTag(OpenRemotely(&Alice, SimSrvOpen), Tag, sizeof Tag), STATUS_ACCESS_DENIED);
    assert_int_equal(SendTag(Trusted, Tag, sizeof Tag - 1), STATUS_INVALID_PARAMETER);
    assert_int_equal(SendTag(Trusted, Unterminated, sizeof Tag), STATUS_INVALID_PARAMETER);
    assert_int_equal(SendTag(Trusted, (IOF_TAG){IOF_TAG_VERSION, "S-1-*"}, sizeof Tag), STATUS_INVALID_PARAMETER);
    assert_int_equal(SendTag(Trusted, (IOF_TAG){0, VM1}, sizeof Tag), STATUS_INVALID_PARAMETER);
    assert_false(find_report(VM1, &(flow_report){0}));
    assert_int_equal(SendTag(Trusted, Tag, sizeof Tag), STATUS_SUCCESS);
    AwaitAttribution(Trusted, VM1);
}

TEST(a_tag_that_a_reconnect_has_lost_is_sent_again) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    Declare(true, false);
    SIM_FILE *File = OpenAs(&Vm1, Mup, REMOTE_DISK);
    SimReconnect(File);
    AwaitAttribution(File, LOCAL_SYSTEM);
    assert_int_equal(SimTraced("TagSent", STATUS_SUCCESS), 1);

    SimAdvanceClock(30 * SECOND);
    AwaitAttribution(File, VM1);
}

TEST(a_remote_handle_from_before_the_driver_is_attributed_by_the_map_at_both_ends) {
    SIM_FILE *File = OpenAs(&Vm2, MountMup(true), REMOTE_DISK);
    Load();
    Declare(true, true);
    AssertSource(AwaitAttribution(File, VM2), "HV1", true);

    Talk(IOFLOW_ROLE_CLIENT);
    begin_message(IOFLOW_DIRECTORY);
    add_place("//fs1/vms", SHARE, 0);
    add_disk("//fs1/vms/sql/data.vhdx", VM2, "");
    commit();
    Talk(IOFLOW_ROLE_CLIENT);
    LimitVm1();
    AssertSource(AwaitAttribution(File, VM2), ".", false);
}

TEST(an_smb_open_that_does_not_say_so_is_found_out_after_the_create) {
    Load();
    Declare(true, true);
    AssertSource(AwaitAttribution(OpenRemotely(&Hv1, SimSrvOpenWithoutEcp), VM2), "HV1", true);
    assert_int_equal(SendTag(OpenRemotely(&Hv1, SimSrvOpenWithoutEcp), (IOF_TAG){1, VM1}, sizeof(IOF_TAG)),
                     STATUS_SUCCESS);
}

TEST(a_disk_that_system_opens_is_its_vms_only_if_the_map_is_trusted) {
    for (ULONG Trusted = 0; Trusted <= 1; Trusted++) {
        SimSetParameter("TrustDiskMap", REG_DWORD, Trusted);
        Load();
        Declare(false, true);
        AwaitAttribution(OpenAs(NULL, Ntfs, LOCAL_DISK), Trusted ? VM2 : LOCAL_SYSTEM);
        AwaitAttribution(OpenAs(&Alice, Ntfs, LOCAL_DISK), ALICE);
        Unload();
    }
}

TEST(of_a_very_long_name_the_start_and_the_last_step_are_kept) {
    StartLimitedServer();
    begin_batch();
    add_rule((rule_call){.id = 2, .queue = 2, .file = "deep/**", .disk = "data.vhdx"});
    commit();
    static char Path[30000] = "\\Shares\\vms\\deep\\";
    memset(Path + strlen(Path), 'x', 29000);
    memcpy(Path + strlen(Path), "\\" CHECKPOINT, sizeof CHECKPOINT + 1);
    assert_int_equal(AwaitAttribution(OpenAs(&Vm2, Ntfs, Path), VM2).queue, 2);
}

TEST(undeclared_shares_cannot_use_up_the_devices_of_declared_ones) {
    PFLT_VOLUME Mup = MountMup(true);
    Load();
    for (int Server = 0; Server < 300; Server++) {
        char Path[64];
        (void)snprintf(Path, sizeof Path, "\\server%d\\share\\a", Server);
        OpenAs(&Alice, Mup, Path);
    }
    Talk(IOFLOW_ROLE_CLIENT);
    begin_message(IOFLOW_DIRECTORY);
    add_place("//fs1/vms", SHARE, 0);
    commit();
    assert_int_equal(ChooseDevice(SHARE), 257);
}
