/* Requests that are held under a ceiling of 10 IOPS, while the clock stands still. */
#include "bench.h"
#include "release.h"

static SIM_FILE *OpenLimited(void) {
    StartLimitedServer();
    return OpenAs(&Vm1, Ntfs, LOCAL_DISK);
}

static void StartIo(void *Io) {
    SimStart(Io);
}

static void StartIoInDyingThread(void *Io) {
    SimThread()->Terminating = true;
    SimStart(Io);
}

static SIM_IO *PrepareSynchronous(SIM_FILE *File) {
    SIM_REQUEST Request = Transfer(IRP_MJ_WRITE);
    Request.Synchronous = Request.UserBuffer = true;
    return SimPrepare(File, Request);
}

TEST(a_held_request_goes_down_when_it_is_due_and_another_vm_does_not_wait) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *First = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    SIM_IO *Second = Begin(File, IRP_MJ_WRITE);
    SIM_FILE *Other = OpenAs(&Vm2, Ntfs, "\\Shares\\vms\\web.vhdx");
    for (int Count = 0; Count < 100; Count++) {
        Expect(Begin(Other, IRP_MJ_READ), STATUS_SUCCESS);
    }
    assert_false(First->WentDown);

    SimAdvanceClock(101 * MS);
    Expect(First, STATUS_SUCCESS);
    assert_int_equal(report_of(VM1).held, 1);
    SimAdvanceClock(101 * MS);
    Expect(Second, STATUS_SUCCESS);
    assert_int_equal(report_of(VM2).amounts[IOFLOW_BYTES], 400 * KB);
}

TEST(a_held_write_from_a_users_buffer_reaches_the_disk_whole) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *Ahead = BeginHeld(File, Transfer(IRP_MJ_READ));
    char Written[] = "these bytes waited";
    char Read[sizeof Written] = "";
    SIM_IO *Write = BeginRequest(File, (SIM_REQUEST){IRP_MJ_WRITE, .Offset = 8192, .Length = sizeof Written,
                                                     .Buffer = Written, .UserBuffer = true});
    SIM_IO *Empty = BeginRequest(File, (SIM_REQUEST){IRP_MJ_WRITE, .UserBuffer = true});
    SIM_IO *ByMdl = BeginRequest(File, (SIM_REQUEST){IRP_MJ_READ, IRP_MN_MDL, .Length = 512});
    assert_false(Write->WentDown || Empty->WentDown || ByMdl->WentDown);

    SimAdvanceClock(11 * SECOND);
    Expect(Ahead, STATUS_SUCCESS);
    Expect(Write, STATUS_SUCCESS);
    Expect(Empty, STATUS_SUCCESS);
    Expect(ByMdl, STATUS_SUCCESS);
    SimCall(OpenAs(&Alice, Ntfs, LOCAL_DISK),
            (SIM_REQUEST){IRP_MJ_READ, .Offset = 8192, .Length = sizeof Read, .Buffer = Read});
    assert_string_equal(Read, Written);
}

TEST(a_cancelled_request_ends_at_once_and_never_reaches_the_disk) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *Held = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    SIM_IO *Early = SimPrepare(File, Transfer(IRP_MJ_WRITE));
    SimCancel(Early);
    SimStart(Early);
    SimCancel(Held);

    assert_true(Held->Completed && Early->Completed && !Held->WentDown && !Early->WentDown);
    Expect(Held, STATUS_CANCELLED);
    Expect(Early, STATUS_CANCELLED);
    assert_int_equal(report_of(VM1).cancelled, 2);
    assert_int_equal(report_of(VM1).held, 0);
}

TEST(a_synchronous_request_waits_in_its_own_thread_and_can_be_cancelled_there) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *Ahead = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    SIM_IO *Kept = PrepareSynchronous(File);
    SIM_IO *Cancelled = PrepareSynchronous(File);
    TASK *Tasks[] = {StartTask(StartIo, Kept), StartTask(StartIo, Cancelled)};
    AwaitFlag(&Kept->Waiting);
    AwaitFlag(&Cancelled->Waiting);

    SimCancel(Cancelled);
    AwaitTask(Tasks[1]);
    Expect(Cancelled, STATUS_CANCELLED);
    assert_false(Kept->WentDown);
    SimAdvanceClock(SECOND);
    AwaitTask(Tasks[0]);
    Expect(Kept, STATUS_SUCCESS);
    Expect(Ahead, STATUS_SUCCESS);
}

TEST(a_dying_threads_write_is_neither_held_nor_lost) {
    SIM_FILE *File = OpenLimited();
    SimRelease(BeginHeld(File, Transfer(IRP_MJ_WRITE)));
    SIM_IO *Last = PrepareSynchronous(File);
    AwaitTask(StartTask(StartIoInDyingThread, Last));
    Expect(Last, STATUS_SUCCESS);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_CLEANUP), 1);
}

TEST(cleanup_sends_its_own_handles_writes_down_first_and_no_others) {
    SIM_FILE *File = OpenLimited();
    SIM_FILE *Other = OpenAs(&Vm1, Ntfs, LOCAL_DISK);
    SIM_IO *Others = BeginHeld(Other, Transfer(IRP_MJ_WRITE));
    SIM_IO *Own[40];
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Own); Index++) {
        Own[Index] = Begin(File, IRP_MJ_WRITE);
    }

    SimClose(File);
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Own); Index++) {
        assert_true(Own[Index]->WentDown);
        Expect(Own[Index], STATUS_SUCCESS);
    }
    assert_false(Others->WentDown);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_CLEANUP), RTL_NUMBER_OF(Own));
    assert_int_equal(report_of(VM1).forced, 0);
}

TEST(a_flush_through_another_handle_follows_a_held_write) {
    SIM_IO *Write = BeginHeld(OpenLimited(), Transfer(IRP_MJ_WRITE));
    SIM_IO *Flush = Begin(OpenAs(&Alice, Ntfs, LOCAL_DISK), IRP_MJ_FLUSH_BUFFERS);
    Expect(Begin(OpenAs(&Alice, Ntfs, "\\Shares\\vms\\other.vhdx"), IRP_MJ_FLUSH_BUFFERS), STATUS_SUCCESS);
    assert_false(Flush->WentDown);

    SimAdvanceClock(SECOND);
    Expect(Flush, STATUS_SUCCESS);
    assert_true(Write->WentDown);
    Expect(Write, STATUS_SUCCESS);
}

TEST(the_hold_limit_releases_a_request_and_tells_the_slave) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *Last = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    for (int Count = 0; Count < 200; Count++) {
        SimRelease(Last);
        Last = Begin(File, IRP_MJ_WRITE);
    }
    TakeEvents(IOFLOW_ROLE_SERVER);

    SimAdvanceClock(10 * SECOND + MS);
    Expect(Last, STATUS_SUCCESS);
    assert_true(FlagOn(TakeEvents(IOFLOW_ROLE_SERVER), IOFLOW_EVENT_HOLD_LIMIT));
    assert_in_range(report_of(VM1).forced, 100, 200);
    assert_int_equal(SimTraced("HoldLimit", STATUS_TIMEOUT), 1);
}

TEST(the_never_delay_list_passes_a_full_queue_and_is_counted_by_reason) {
    SIM_FILE *File = OpenLimited();
    SIM_IO *Held = BeginHeld(File, Transfer(IRP_MJ_WRITE));
    SIM_REQUEST Write = Transfer(IRP_MJ_WRITE);
    SIM_THREAD Ordinary = *SimThread();
    const struct {
        SIM_THREAD Thread;
        ULONG IrpFlags;
        UCHAR Minor;
        ioflow_bypass Reason;
        uint64_t Count;
    } Cases[] = {{.IrpFlags = IRP_PAGING_IO, .Reason = IOFLOW_BYPASS_PAGING, 1},
                 {.Thread.TopLevelIrp = (PIRP)File, .Reason = IOFLOW_BYPASS_NESTED, 1},
                 {.Thread.Irql = DISPATCH_LEVEL, .Reason = IOFLOW_BYPASS_IRQL, 1},
                 {.Minor = IRP_MN_DPC, .Reason = IOFLOW_BYPASS_IRQL, 2},
                 {.Minor = IRP_MN_COMPLETE | IRP_MN_MDL, .Reason = IOFLOW_BYPASS_IRQL, 2},
                 {.Thread.Process = &Slave, .Reason = IOFLOW_BYPASS_OWN_IO, 1}};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Cases); Index++) {
        Write.IrpFlags = Cases[Index].IrpFlags;
        Write.Minor = Cases[Index].Minor;
        *SimThread() = Cases[Index].Thread;
        SIM_IO *Io = BeginRequest(File, Write);
        *SimThread() = Ordinary;
        assert_true(Io->WentDown);
        Expect(Io, STATUS_SUCCESS);
        assert_int_equal(Bypassed(Cases[Index].Reason), Cases[Index].Count);
    }
    assert_int_equal(SimCall(File, (SIM_REQUEST){IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_REQUEST_OPLOCK}),
                     STATUS_SUCCESS);
    SimClose(OpenAs(&Vm1, Ntfs, LOCAL_DISK));
    assert_false(Held->WentDown);
}

TEST(a_request_at_apc_level_is_pended_even_if_it_is_synchronous) {
    SIM_FILE *File = OpenLimited();
    SimRelease(BeginHeld(File, Transfer(IRP_MJ_WRITE)));
    SIM_IO *Io = PrepareSynchronous(File);
    SimThread()->Irql = APC_LEVEL;
    SimStart(Io);
    SimThread()->Irql = PASSIVE_LEVEL;
    assert_false(Io->WentDown);
    SimAdvanceClock(SECOND);
    Expect(Io, STATUS_SUCCESS);
}

TEST(fast_io_is_turned_back_on_governed_files_only) {
    SIM_FILE *Governed = OpenLimited();
    SIM_FILE *Other = OpenAs(&Vm1, Ntfs, "\\Windows\\notepad.exe");
    const UCHAR Majors[] = {IRP_MJ_READ, IRP_MJ_WRITE, IRP_MJ_MDL_READ, IRP_MJ_PREPARE_MDL_WRITE};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Majors); Index++) {
        SIM_REQUEST Request = {Majors[Index], .Length = 512, .FastIo = true};
        assert_int_equal(SimCall(Governed, Request), STATUS_FLT_DISALLOW_FAST_IO);
        assert_int_equal(SimCall(Other, Request), STATUS_SUCCESS);
    }
    assert_int_equal(report_of(VM1).released, 0);
}

TEST(offloaded_copies_are_refused_under_a_ceiling_and_counted_without_one) {
    SIM_FILE *Limited = OpenLimited();
    SIM_FILE *Free = OpenAs(&Vm2, Ntfs, LOCAL_DISK);
    const struct {
        SIM_REQUEST Request;
        NTSTATUS UnderCeiling;
    } Cases[] = {{{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_OFFLOAD_READ}, STATUS_OFFLOAD_READ_FILE_NOT_SUPPORTED},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_OFFLOAD_WRITE}, STATUS_OFFLOAD_WRITE_FILE_NOT_SUPPORTED},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = 0x140078}, STATUS_NOT_SUPPORTED},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, IRP_MN_KERNEL_CALL, .Code = 0x1440f2}, STATUS_NOT_SUPPORTED},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = 0x1480f2}, STATUS_NOT_SUPPORTED},
                 {{IRP_MJ_DEVICE_CONTROL, .Code = 0x144418}, STATUS_NOT_SUPPORTED},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_DUPLICATE_EXTENTS_TO_FILE}, STATUS_SUCCESS},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_DUPLICATE_EXTENTS_TO_FILE_EX}, STATUS_SUCCESS},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_SET_ZERO_DATA}, STATUS_SUCCESS},
                 {{IRP_MJ_FILE_SYSTEM_CONTROL, .Code = FSCTL_FILE_LEVEL_TRIM}, STATUS_SUCCESS}};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Cases); Index++) {
        assert_int_equal(SimCall(Limited, Cases[Index].Request), Cases[Index].UnderCeiling);
        assert_int_equal(SimCall(Free, Cases[Index].Request), STATUS_SUCCESS);
    }
    assert_int_equal(SimControlsSeen(Ntfs), 14);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_OFFLOAD), 6);
    assert_int_equal(Bypassed(IOFLOW_BYPASS_NO_DATA), 8);
}

static void OpenAndClose(void *Unused) {
    SimClose(OpenAs(&Vm1, Ntfs, LOCAL_DISK));
}

static bool HasHeldRequest(void *Unused) {
    return report_of(VM1).held == 1;
}

TEST(a_create_waits_only_where_a_rule_names_creates) {
    SimRelease(BeginHeld(OpenLimited(), Transfer(IRP_MJ_WRITE)));
    OpenAndClose(NULL);
    begin_batch();
    add_bucket(2, 1, 0, 0);
    add_service((service_call){.queue = 2, .buckets = {2}});
    add_rule((rule_call){.id = 2, .queue = 2, .operations = 4, .vm = VM1});
    commit();
    OpenAndClose(NULL);

    TASK *Opening = StartTask(OpenAndClose, NULL);
    assert_true(SimEventually(HasHeldRequest, NULL, 30 * SECOND));
    SimClose(OpenAs(&Vm2, Ntfs, LOCAL_DISK));
    SimAdvanceClock(2 * SECOND);
    AwaitTask(Opening);
    assert_int_equal(report_of(VM1).requests[IOFLOW_CREATE], 2);
}

static bool HasGoneDownInTime(void *Io) {
    SimAdvanceClock(10 * MS);
    return ((SIM_IO *)Io)->WentDown;
}

TEST(requests_that_block_their_threads_do_not_hold_up_the_others) {
    SIM_FILE *Blocking = OpenLimited();
    SIM_IO *First = BeginHeld(Blocking, Transfer(IRP_MJ_WRITE));
    for (int Count = 0; Count < 2 * IOF_RELEASE_THREADS; Count++) {
        SimRelease(Begin(Blocking, IRP_MJ_WRITE));
    }
    SIM_IO *Last = Begin(OpenAs(&Vm1, Ntfs, LOCAL_DISK), IRP_MJ_WRITE);
    SimBlockCallers(Ntfs, Blocking);

    assert_true(SimEventually(HasGoneDownInTime, Last, 30 * SECOND));
    Expect(Last, STATUS_SUCCESS);
    assert_false(First->Completed);
    SimBlockCallers(Ntfs, NULL);
    Expect(First, STATUS_SUCCESS);
}

TEST(requests_that_are_parked_below_leave_the_window_and_their_flow_cannot_fill_it_again) {
    StartLimitedServer();
    begin_batch();
    add_costs((costs_call){.window_ns = 400000});
    commit();
    SIM_FILE *Parked = OpenAs(&Alice, Ntfs, "\\Shares\\vms\\locked");
    SIM_FILE *File = OpenAs(&Vm2, Ntfs, LOCAL_DISK);
    SimPark(Ntfs, Parked);
    for (int Count = 0; Count < 100; Count++) {
        SimRelease(Begin(Parked, IRP_MJ_READ));
    }
    SIM_IO *Behind = Begin(File, IRP_MJ_READ);
    assert_false(Behind->WentDown);

    SimAdvanceClock(SECOND + MS);
    Expect(Behind, STATUS_SUCCESS);
    for (int Step = 0; Step < 24; Step++) {
        SimAdvanceClock(SECOND / 2);
        Expect(Begin(File, IRP_MJ_READ), STATUS_SUCCESS);
    }
    assert_int_equal(report_of(VM2).forced, 0);
    SimPark(Ntfs, NULL);
}

TEST(a_flush_stops_waiting_for_a_write_that_is_parked_below) {
    StartLimitedServer();
    SIM_FILE *Parked = OpenAs(&Alice, Ntfs, LOCAL_DISK);
    SimPark(Ntfs, Parked);
    SIM_IO *Write = Begin(Parked, IRP_MJ_WRITE);
    SIM_IO *Flush = Begin(OpenAs(&Vm2, Ntfs, LOCAL_DISK), IRP_MJ_FLUSH_BUFFERS);
    assert_false(Flush->WentDown);

    SimAdvanceClock(SECOND + MS);
    Expect(Flush, STATUS_SUCCESS);
    SimPark(Ntfs, NULL);
    Expect(Write, STATUS_SUCCESS);
}
