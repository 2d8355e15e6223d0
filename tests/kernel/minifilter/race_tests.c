/*
 * Threads issue, cancel and close while rules, directories and volumes change under them and the driver unloads.
 * The seed fixes what each thread does, but not how the threads interleave. IOFLOW_SEEDS=N runs more seeds.
 */
#include "bench.h"

#define THREADS 4
#define BATCH 6
#define BLOCK 512

typedef struct RACER {
    unsigned Index;
    PFLT_VOLUME Volume;
    SIM_IO *Requests[BATCH];
    UCHAR Blocks[BATCH][BLOCK];
} RACER;

static atomic_bool Stopping;
static atomic_long Rounds;
static atomic_long Cancelled;
static atomic_long Delayed;

static void CancelSome(void *Context) {
    const RACER *Racer = Context;
    for (size_t Index = 0; Index < BATCH; Index++) {
        if (SimRandom(3) == 0) {
            host_sleep(SimRandom(300000));
            SimCancel(Racer->Requests[Index]);
        }
    }
}

static SIM_FILE *OpenOwnFile(const RACER *Racer) {
    return OpenAs(Racer->Index % 3 == 0 ? &Vm2 : &Vm1, Racer->Volume, Racer->Volume == Ntfs ? LOCAL_DISK : REMOTE_DISK);
}

static uint64_t OffsetOf(const RACER *Racer, size_t Index) {
    return ((uint64_t)Racer->Index * BATCH + Index) * BLOCK;
}

/* A write that succeeded is on the disk, and one that was cancelled is not. Nothing else may happen to one. */
static void CheckOutcomes(RACER *Racer, UCHAR Pattern) {
    NTSTATUS Outcomes[BATCH];
    for (size_t Index = 0; Index < BATCH; Index++) {
        SIM_IO *Io = Racer->Requests[Index];
        Outcomes[Index] = SimAwait(Io);
        assert_true(Outcomes[Index] == STATUS_SUCCESS || (Outcomes[Index] == STATUS_CANCELLED && Io->Cancelled));
        Cancelled += Outcomes[Index] == STATUS_CANCELLED;
        SimRelease(Io);
    }
    SIM_FILE *File = OpenAs(&Alice, Ntfs, LOCAL_DISK);
    assert_int_equal(SimCall(File, (SIM_REQUEST){IRP_MJ_READ, .Offset = OffsetOf(Racer, 0),
                                                 .Length = sizeof Racer->Blocks, .Buffer = Racer->Blocks}),
                     STATUS_SUCCESS);
    SimClose(File);
    for (size_t Index = 0; Index < BATCH; Index++) {
        assert_int_equal(Racer->Blocks[Index][BLOCK - 1] == Pattern, Outcomes[Index] == STATUS_SUCCESS);
    }
}

static void Race(void *Context) {
    RACER *Racer = Context;
    static UCHAR Patterns[THREADS];
    while (!Stopping) {
        UCHAR Pattern = Patterns[Racer->Index] = (UCHAR)(Patterns[Racer->Index] % 255 + 1);
        SIM_FILE *File = OpenOwnFile(Racer);
        memset(Racer->Blocks, Pattern, sizeof Racer->Blocks);
        for (size_t Index = 0; Index < BATCH; Index++) {
            Racer->Requests[Index] =
                SimPrepare(File, (SIM_REQUEST){IRP_MJ_WRITE, .Offset = OffsetOf(Racer, Index), .Length = BLOCK,
                                               .Buffer = Racer->Blocks[Index], .UserBuffer = SimRandom(2) == 0,
                                               .Synchronous = SimRandom(8) == 0});
        }
        TASK *Cancelling = StartTask(CancelSome, Racer);
        for (size_t Index = 0; Index < BATCH; Index++) {
            SimStart(Racer->Requests[Index]);
            Delayed += !Racer->Requests[Index]->WentDown;
        }
        if (SimRandom(4) == 0) {
            Expect(Begin(File, IRP_MJ_FLUSH_BUFFERS), STATUS_SUCCESS);
        }
        host_sleep(SimRandom(2) * SimRandom(2 * MS));
        SimClose(File);
        AwaitTask(Cancelling);
        CheckOutcomes(Racer, Pattern);
        Rounds++;
    }
}

static void Tick(void *Unused) {
    while (!Stopping) {
        host_sleep(200000);
        SimAdvanceClock(MS / 2);
    }
}

/* Under injected faults the driver may refuse these, which changes nothing. */
static void Reconfigure(ioflow_role Role, bool KeepsShare) {
    Talk(Role);
    begin_message(IOFLOW_DIRECTORY);
    if (KeepsShare) {
        add_place(Role == IOFLOW_ROLE_CLIENT ? "//fs1/vms" : SHARE_ROOT, SHARE, 0);
    }
    add_host("HV1", HV1_ACCOUNT, "10.0.0.1", (uint32_t)SimRandom(2));
    send_message();
    Talk(Role);
    begin_batch();
    add_costs((costs_call){.window_ns = SimRandom(3) * 100000});
    add_bucket(1, 500 + SimRandom(3000), 0, 0);
    add_policy(VM1, (service_call){.queue = 1, .buckets = {1}, .priority = (uint8_t)SimRandom(8)});
    add_rule((rule_call){.id = 100, .rank = UINT64_MAX, .operations = (uint8_t)(SimRandom(2) == 0 ? 3 : 7)});
    send_message();
    ask_for_stats(0, 0, 0);
}

static bool HasReached(void *Target) {
    return Rounds >= *(long *)Target;
}

static void Disturb(PFLT_VOLUME Mup) {
    for (int Step = 0; Step < 12; Step++) {
        PFLT_VOLUME Volume = SimRandom(2) == 0 ? Ntfs : Mup;
        if (SimRandom(4) == 0 && Volume->Instance != NULL) {
            SimDetach(Volume);
        }
        if (Volume->Instance == NULL) {
            SimAttach(Volume);
        }
        Reconfigure(IOFLOW_ROLE_CLIENT, SimRandom(5) != 0);
        Reconfigure(IOFLOW_ROLE_SERVER, SimRandom(5) != 0);
        assert_true(SimEventually(HasReached, &(long){Rounds + 2}, 60 * SECOND));
    }
}

static void RunRaces(unsigned FaultsPerThousand) {
    PFLT_VOLUME Mup = MountMup(true);
    static RACER Racers[THREADS];
    TASK *Tasks[THREADS];
    for (uint64_t Seed = 1; Seed <= SeedCount(6); Seed++) {
        SimSeed(Seed, true);
        SimSetDiskSpeed(Ntfs, SimRandom(2) * 100000);
        Stopping = false;
        TASK *Clock = StartTask(Tick, NULL);
        for (unsigned Index = 0; Index < THREADS; Index++) {
            Racers[Index] = (RACER){Index, Index % 2 == 0 ? Ntfs : Mup};
            Tasks[Index] = StartTask(Race, &Racers[Index]);
        }
        Load();
        SimFailAtRandom(FaultsPerThousand);
        Disturb(Mup);
        Unload();
        SimFailAtRandom(0);
        Stopping = true;
        AwaitTask(Clock);
        for (unsigned Index = 0; Index < THREADS; Index++) {
            AwaitTask(Tasks[Index]);
        }
    }
    assert_in_range(Cancelled, 1, Rounds * BATCH);
    assert_in_range(Delayed, 1, Rounds * BATCH);
}

TEST(cancel_cleanup_teardown_and_unload_race_with_release) {
    RunRaces(0);
}

TEST(the_same_races_with_calls_failing_at_random) {
    RunRaces(20);
}
