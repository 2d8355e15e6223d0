/* Routed requests in the simulated kernel. The test plays the slave's scanner, over the real port. */
#include <stdlib.h>

#include "bench.h"
#include "scanner.h"

#define LOCAL_FILE "\\Shares\\vms\\tool.exe"
#define REMOTE_FILE "\\fs1\\vms\\tool.exe"

typedef struct SCANNER {
    test_scanner Core;
    TASK *Task;
    atomic_bool Stopping;
    atomic_long Scans[IOFLOW_ON_CLOSE + 1];
    atomic_long OfOthers;
} SCANNER;

static size_t SendScan(void *Port, const uint8_t *Message, uint8_t *Reply) {
    ULONG Returned = 0;
    while (SimPortSend(Port, (void *)Message, IOFLOW_SCAN_MESSAGE_LENGTH, Reply, SCAN_REPLY_LIMIT, &Returned) ==
           STATUS_INSUFFICIENT_RESOURCES) {
    }
    return Returned;
}

static test_scanner ConnectScanner(ioflow_role Role) {
    PFLT_PORT Port = NULL;
    assert_int_equal(Connect(Role, 2, &Port), STATUS_SUCCESS);
    return (test_scanner){SendScan, Port, 1};
}

static void RunScanner(void *Context) {
    SCANNER *Scanner = Context;
    while (!Scanner->Stopping) {
        if (scanner_step(&Scanner->Core)) {
            Scanner->Scans[Scanner->Core.occasion]++;
            Scanner->OfOthers += strcmp(Scanner->Core.vm, VM1) != 0;
        }
    }
}

static void StartScanner(SCANNER *Scanner, ioflow_role Role) {
    *Scanner = (SCANNER){ConnectScanner(Role)};
    Scanner->Task = StartTask(RunScanner, Scanner);
}

static void StopScanner(SCANNER *Scanner) {
    Scanner->Stopping = true;
    AwaitTask(Scanner->Task);
    SimPortClose(Scanner->Core.context);
}

/* Loads the driver, and routes VM1 at one stage. */
static void StartRouting(ioflow_role Role, uint8_t Flags) {
    Load();
    Talk(Role);
    begin_message(IOFLOW_DIRECTORY);
    add_place(Role == IOFLOW_ROLE_CLIENT ? "//fs1/vms" : SHARE_ROOT, SHARE, 0);
    add_host("HV1", HV1_ACCOUNT, "10.0.0.1", IOFLOW_HOST_HAS_CLIENT_STAGE);
    commit();
    Talk(Role);
    declare_hop("scanner");
    begin_batch();
    add_rule((rule_call){.id = 100, .rank = UINT64_MAX});
    add_route(VM1, 1, 0, Flags);
    commit();
}

static SIM_REQUEST Writing(uint64_t Offset, const char *Text, size_t Length) {
    return (SIM_REQUEST){IRP_MJ_WRITE, .Offset = Offset, .Length = (ULONG)Length, .Buffer = (void *)Text};
}

static bool Holds(const char *Path, uint64_t Offset, const char *Text, size_t Length) {
    char Stored[64];
    SIM_FILE *File = OpenAs(&Alice, Ntfs, Path);
    assert_int_equal(
        SimCall(File, (SIM_REQUEST){IRP_MJ_READ, .Offset = Offset, .Length = (ULONG)Length, .Buffer = Stored}),
        STATUS_SUCCESS);
    SimClose(File);
    return memcmp(Stored, Text, Length) == 0;
}

/* A disk too large to scan whole, so that its opens and closes need no scanner. */
static void EnlargeDisk(void) {
    SIM_FILE *File = OpenAs(&Alice, Ntfs, LOCAL_DISK);
    SimReportSize(File, IOFLOW_SCAN_FILE_LIMIT + 1);
    SimClose(File);
}

static void CheckMixOfVms(ioflow_role Role) {
    PFLT_VOLUME Mup = MountMup(true);
    SCANNER Scanner;
    StartRouting(Role, 0);
    StartScanner(&Scanner, Role);
    for (int Round = 0; Round < 4; Round++) {
        SIM_FILE *File = OpenAs(Round % 2 == 0 ? &Vm1 : &Vm2, Mup, REMOTE_FILE);
        Expect(Begin(File, IRP_MJ_READ), STATUS_SUCCESS);
        Expect(Begin(File, IRP_MJ_WRITE), STATUS_SUCCESS);
        assert_int_equal(SimCall(File, Transfer(IRP_MJ_WRITE)), STATUS_SUCCESS);
        SimClose(File);
    }
    assert_true(Scanner.Scans[IOFLOW_ON_OPEN] == 2 && Scanner.Scans[IOFLOW_ON_WRITE] == 4 &&
                Scanner.Scans[IOFLOW_ON_CLOSE] == 2);
    assert_true(report_of(VM1).scans == 8 && report_of(VM1).requests[IOFLOW_WRITE] == 4 && report_of(VM2).scans == 0);

    SIM_FILE *Untrusted = OpenAs(&Vm1, Mup, REMOTE_FILE);
    assert_int_equal(SimCall(Untrusted, Writing(100, "what was there before", 21)), STATUS_SUCCESS);
    assert_int_equal(SimCall(Untrusted, Writing(100, SIGNATURE, SIGNATURE_LENGTH)), STATUS_VIRUS_INFECTED);
    Expect(BeginRequest(Untrusted, Writing(100, SIGNATURE, SIGNATURE_LENGTH)), STATUS_VIRUS_INFECTED);
    SIM_REQUEST Offload = {IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_OFFLOAD_WRITE};
    assert_int_equal(SimCall(Untrusted, Offload), STATUS_OFFLOAD_WRITE_FILE_NOT_SUPPORTED);
    assert_true(Holds(LOCAL_FILE, 100, "what was there before", 21));

    SIM_FILE *Trusted = OpenAs(&Vm2, Mup, REMOTE_FILE);
    assert_int_equal(SimCall(Trusted, Writing(SIM_FILE_BYTES - SIGNATURE_LENGTH, SIGNATURE, SIGNATURE_LENGTH)),
                     STATUS_SUCCESS);
    SimClose(Trusted);
    SimClose(Untrusted);
    assert_int_equal(report_of(VM1).detections, 3);
    NTSTATUS Status = STATUS_SUCCESS;
    assert_null(SimOpen((SIM_OPEN){Mup, REMOTE_FILE, .Process = &Vm1, .Status = &Status}));
    assert_int_equal(Status, STATUS_VIRUS_INFECTED);
    assert_int_equal(Scanner.OfOthers, 0);
    StopScanner(&Scanner);
}

TEST(exactly_the_untrusted_vms_requests_are_scanned_above_the_smb_client) {
    CheckMixOfVms(IOFLOW_ROLE_CLIENT);
}

TEST(exactly_the_untrusted_vms_requests_are_scanned_below_the_smb_server) {
    CheckMixOfVms(IOFLOW_ROLE_SERVER);
}

TEST(what_reaches_the_disk_is_what_was_scanned_though_its_owner_changes_the_buffer) {
    StartRouting(IOFLOW_ROLE_SERVER, 0);
    EnlargeDisk();
    test_scanner Scanner = ConnectScanner(IOFLOW_ROLE_SERVER);
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    for (int UserBuffer = 0; UserBuffer < 2; UserBuffer++) {
        char Buffer[32] = "innocent at first sight";
        SIM_REQUEST Request = Writing((uint64_t)UserBuffer * 8 * KB, Buffer, sizeof Buffer);
        Request.UserBuffer = UserBuffer != 0;
        SIM_IO *Io = BeginRequest(File, Request);
        while (!scanner_step(&Scanner)) {
        }
        assert_false(Io->WentDown);
        memcpy(Buffer, SIGNATURE, SIGNATURE_LENGTH);
        assert_false(scanner_step(&Scanner));
        Expect(Io, STATUS_SUCCESS);
        assert_true(Holds(LOCAL_DISK, Request.Offset, "innocent at first sight", 23));
    }
    SimClose(File);
    SimPortClose(Scanner.context);
}

TEST(a_signature_split_between_writes_is_found_through_any_kind_of_handle) {
    PFLT_VOLUME Mup = MountMup(true);
    SCANNER Scanner;
    StartRouting(IOFLOW_ROLE_CLIENT, 0);
    EnlargeDisk();
    StartScanner(&Scanner, IOFLOW_ROLE_CLIENT);
    for (uint64_t Kind = 0; Kind < 4; Kind++) {
        SIM_FILE *File = SimOpen((SIM_OPEN){Mup, REMOTE_DISK, .Process = &Vm1, .WriteOnly = Kind == 3});
        uint64_t Start = (Kind + 1) * 16 * KB - 3;
        SIM_REQUEST Parts[] = {Writing(Start, SIGNATURE, 3), Writing(Start + 3, &SIGNATURE[3], 4),
                               Writing(Start + 7, &SIGNATURE[7], SIGNATURE_LENGTH - 7)};
        for (size_t Step = 0; Step < 3; Step++) {
            SIM_REQUEST Part = Parts[Kind == 2 ? 2 - Step : Step];
            Part.Synchronous = Kind == 1;
            Expect(BeginRequest(File, Part), Step == 2 ? STATUS_VIRUS_INFECTED : STATUS_SUCCESS);
        }
        SimClose(File);
    }
    StopScanner(&Scanner);
}

static void WriteWhileDying(void *File) {
    SimThread()->Terminating = true;
    assert_int_equal(SimCall(File, Transfer(IRP_MJ_WRITE)), STATUS_ACCESS_DENIED);
}

static bool HoldsTwoScans(void *Scanners) {
    test_scanner *Scanner = Scanners;
    return (Scanner[0].id != 0 || scanner_step(&Scanner[0])) && scanner_step(&Scanner[1]);
}

TEST(a_scanner_that_hangs_denies_at_the_hold_limit_and_delays_no_other_vm) {
    StartRouting(IOFLOW_ROLE_SERVER, 0);
    EnlargeDisk();
    test_scanner Scanners[] = {ConnectScanner(IOFLOW_ROLE_SERVER), ConnectScanner(IOFLOW_ROLE_SERVER)};
    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_FILE *Other = OpenAs(&Vm2, Ntfs, LOCAL_DISK);
    SIM_IO *Late = Begin(File, IRP_MJ_WRITE);
    TASK *Dying = StartTask(WriteWhileDying, File);
    assert_true(SimEventually(HoldsTwoScans, Scanners, 30 * SECOND));
    SIM_IO *Cancelled = Begin(File, IRP_MJ_WRITE);
    SimCancel(Cancelled);
    Expect(Cancelled, STATUS_CANCELLED);
    Expect(Begin(Other, IRP_MJ_WRITE), STATUS_SUCCESS);
    assert_int_equal(SimCall(File, (SIM_REQUEST){IRP_MJ_WRITE, IRP_MN_MDL, .Length = KB}), STATUS_ACCESS_DENIED);

    SimAdvanceClock(10 * SECOND - MS);
    assert_false(Late->Completed);
    SimAdvanceClock(2 * MS);
    Expect(Late, STATUS_ACCESS_DENIED);
    AwaitTask(Dying);

    SIM_IO *AtUnload = Begin(File, IRP_MJ_WRITE);
    Unload();
    Expect(AtUnload, STATUS_ACCESS_DENIED);
    SimClose(File);
    SimClose(Other);
}

TEST(a_route_that_allows_it_lets_an_unscanned_write_through_and_the_slaves_own_io_is_not_scanned) {
    StartRouting(IOFLOW_ROLE_SERVER, IOFLOW_ROUTING_ALLOWS_UNSCANNED);
    EnlargeDisk();
    begin_batch();
    add_route(LOCAL_SYSTEM, 1, 0, 0);
    commit();
    SimThread()->Process = &Slave;
    SIM_FILE *Own = OpenAs(&Slave, Ntfs, LOCAL_FILE);
    assert_int_equal(SimCall(Own, Transfer(IRP_MJ_WRITE)), STATUS_SUCCESS);
    SimClose(Own);
    SimThread()->Process = NULL;

    SIM_FILE *File = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_IO *Io = BeginRequest(File, Writing(0, "unscanned", 9));
    SimAdvanceClock(11 * SECOND);
    Expect(Io, STATUS_SUCCESS);
    assert_true(Holds(LOCAL_DISK, 0, "unscanned", 9) && report_of(VM1).failed_scans == 1);
    SimClose(File);
}

TEST(an_open_that_breaks_an_oplock_is_scanned_at_its_first_read_and_a_locked_margin_is_not_judged) {
    SCANNER Scanner;
    StartRouting(IOFLOW_ROLE_SERVER, 0);
    StartScanner(&Scanner, IOFLOW_ROLE_SERVER);
    SIM_FILE *Trusted = OpenAs(&Vm2, Ntfs, LOCAL_FILE);
    assert_int_equal(SimCall(Trusted, Writing(64UL * KB, SIGNATURE, SIGNATURE_LENGTH)), STATUS_SUCCESS);
    SimClose(Trusted);

    SIM_FILE *File = SimOpen((SIM_OPEN){Ntfs, LOCAL_FILE, .Process = &Vm1, .BreaksOplock = true});
    assert_non_null(File);
    File->BreakingOplock = false;
    File->MeetsLock = true;
    assert_int_equal(SimCall(File, Writing(0, "beside a lock", 13)), STATUS_ACCESS_DENIED);
    assert_int_equal(SimCall(File, Transfer(IRP_MJ_READ)), STATUS_ACCESS_DENIED);
    File->MeetsLock = false;
    assert_int_equal(SimCall(File, Transfer(IRP_MJ_READ)), STATUS_VIRUS_INFECTED);
    SimClose(File);
    StopScanner(&Scanner);
}

static void FailOneScan(void *Context) {
    test_scanner *Scanner = Context;
    while (!scanner_step(Scanner)) {
    }
    SimAdvanceClock(11 * SECOND);
}

TEST(an_open_that_the_servers_scanner_does_not_judge_fails_at_the_client) {
    PFLT_VOLUME Mup = MountMup(true);
    StartRouting(IOFLOW_ROLE_SERVER, 0);
    test_scanner Scanner = ConnectScanner(IOFLOW_ROLE_SERVER);
    TASK *Hanging = StartTask(FailOneScan, &Scanner);
    NTSTATUS Status = STATUS_SUCCESS;
    assert_null(SimOpen((SIM_OPEN){Mup, REMOTE_FILE, .Process = &Vm1, .Status = &Status}));
    assert_int_equal(Status, STATUS_ACCESS_DENIED);
    AwaitTask(Hanging);
    SimPortClose(Scanner.context);
}

/* Whatever fails or is cancelled, a write that succeeds is on the disk, and a signature never is. */
static void WriteMix(void *File) {
    static atomic_ulong Writers;
    uint64_t Base = Writers++ % 32 * 32 * KB;
    for (int Round = 0; Round < 15; Round++) {
        SIM_IO *Writes[4];
        char Texts[4][SIGNATURE_LENGTH + 1] = {SIGNATURE};
        for (uint64_t Index = 0; Index < 4; Index++) {
            Texts[Index][0] = (char)(Index == 0 ? SIGNATURE[0] : 'a' + Round);
            SIM_REQUEST Request = Writing(Base + Index * 4 * KB, Texts[Index], SIGNATURE_LENGTH);
            Request.UserBuffer = SimRandom(2) == 0;
            Request.Synchronous = SimRandom(4) == 0;
            Writes[Index] = BeginRequest(File, Request);
        }
        SimCancel(Writes[SimRandom(4)]);
        for (uint64_t Index = 0; Index < 4; Index++) {
            bool Succeeded = SimAwait(Writes[Index]) == STATUS_SUCCESS;
            assert_int_equal(Holds(LOCAL_DISK, Base + Index * 4 * KB, Texts[Index], SIGNATURE_LENGTH), Succeeded);
            assert_false(Succeeded && Index == 0);
            SimRelease(Writes[Index]);
        }
    }
    SimClose(File);
}

TEST(scans_race_with_cancels_and_with_calls_that_fail_at_random) {
    PFLT_VOLUME Mup = MountMup(true);
    SCANNER Scanners[2];
    TASK *Tasks[4];
    StartRouting(IOFLOW_ROLE_SERVER, 0);
    EnlargeDisk();
    SimSeed(1, true);
    StartScanner(&Scanners[0], IOFLOW_ROLE_SERVER);
    StartScanner(&Scanners[1], IOFLOW_ROLE_SERVER);
    SIM_FILE *Files[4];
    for (size_t Index = 0; Index < 4; Index++) {
        Files[Index] = Index % 2 == 0 ? OpenAs(&Vm1, Ntfs, LOCAL_DISK) : OpenAs(&Vm1, Mup, REMOTE_DISK);
    }
    SimFailAtRandom(30);
    for (size_t Index = 0; Index < 4; Index++) {
        Tasks[Index] = StartTask(WriteMix, Files[Index]);
    }
    for (size_t Index = 0; Index < 4; Index++) {
        AwaitTask(Tasks[Index]);
    }
    SimFailAtRandom(0);
    assert_true(report_of(VM1).detections > 0 &&
                Scanners[0].Scans[IOFLOW_ON_WRITE] + Scanners[1].Scans[IOFLOW_ON_WRITE] > 60);
    StopScanner(&Scanners[0]);
    StopScanner(&Scanners[1]);
}
