#include "bench.h"

EPROCESS Vm1 = {101, VM1, false};
EPROCESS Vm2 = {102, VM2, false};
EPROCESS Alice = {103, ALICE, false};
EPROCESS Slave = {900, LOCAL_SYSTEM, true};
PFLT_VOLUME Ntfs;
const UCHAR Hv1Address[4] = {10, 0, 0, 1};

static bool Loaded;
static PFLT_PORT Ports[2 * (IOFLOW_ROLE_GUEST + 1)];
static ioflow_role Chosen;

NTSTATUS Connect(ioflow_role Role, ULONG Purpose, PFLT_PORT *Port) {
    const ULONG Greeting[] = {1, (ULONG)Role, Purpose};
    PEPROCESS Own = SimThread()->Process;
    SimThread()->Process = &Slave;
    NTSTATUS Status = SimPortConnect("\\IOFlowPort", Greeting, sizeof Greeting, Port);
    SimThread()->Process = Own;
    return Status;
}

static PFLT_PORT PortFor(ioflow_role Role, ULONG Purpose) {
    if (Ports[2 * Role + Purpose] == NULL) {
        assert_int_equal(Connect(Role, Purpose, &Ports[2 * Role + Purpose]), STATUS_SUCCESS);
    }
    return Ports[2 * Role + Purpose];
}

/* As the slave does, it tries again when the driver has no memory for the message. */
static size_t SendToPort(const uint8_t *Bytes, size_t Length) {
    ULONG Returned = 0;
    NTSTATUS Status = STATUS_INSUFFICIENT_RESOURCES;
    while (Status == STATUS_INSUFFICIENT_RESOURCES) {
        Status = SimPortSend(PortFor(Chosen, 0), (void *)Bytes, (ULONG)Length, rig.reply, sizeof rig.reply, &Returned);
    }
    assert_int_equal(Status, STATUS_SUCCESS);
    return Returned;
}

void TalkThroughPorts(void) {
    rig.transport = SendToPort;
}

void StartBench(void) {
    TalkThroughPorts();
    rig.random = 1;
    SimStopClock();
    Ntfs = SimMountDisk(VOLUME, FLT_FSTYPE_NTFS);
}

void StopBench(void) {
    if (Loaded) {
        Unload();
    }
}

NTSTATUS TryLoad(void) {
    NTSTATUS Status = SimLoadDriver(DriverPath);
    Loaded = NT_SUCCESS(Status);
    return Status;
}

void Load(void) {
    assert_int_equal(TryLoad(), STATUS_SUCCESS);
}

void Unload(void) {
    SimUnloadDriver();
    Loaded = false;
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Ports); Index++) {
        if (Ports[Index] != NULL) {
            SimPortClose(Ports[Index]);
        }
        Ports[Index] = NULL;
    }
}

PFLT_VOLUME MountMup(bool AllowsTags) {
    return SimMountMup(SimServeSmb(Ntfs, AllowsTags), HV1_ACCOUNT, Hv1Address);
}

void Talk(ioflow_role Role) {
    Chosen = Role;
    ChooseDevice(SHARE);
}

uint32_t TakeEvents(ioflow_role Role) {
    uint32_t Anything = 0;
    UCHAR Message[IOFLOW_EVENT_MESSAGE_LENGTH] = {0};
    ULONG Returned = 0;
    assert_int_equal(SimPortSend(PortFor(Role, 1), &Anything, sizeof Anything, Message, sizeof Message, &Returned),
                     STATUS_SUCCESS);
    return Returned != 0 ? Message[IOFLOW_EVENT_MESSAGE_LENGTH - 4] : 0;
}

void StartLimitedServer(void) {
    Load();
    Talk(IOFLOW_ROLE_SERVER);
    begin_message(IOFLOW_DIRECTORY);
    add_place(SHARE_ROOT, SHARE, 0);
    commit();
    assert_int_equal(ChooseDevice(SHARE), 1);
    LimitVm1();
}

void WriteLimitOnVm1(void) {
    begin_batch();
    add_bucket(1, 10, 0, 0);
    add_policy(VM1, (service_call){.queue = 1, .buckets = {1}});
    add_rule((rule_call){.id = 100, .rank = UINT64_MAX});
}

void LimitVm1(void) {
    WriteLimitOnVm1();
    commit();
}

SIM_FILE *OpenAs(PEPROCESS Process, PFLT_VOLUME Volume, const char *Path) {
    SIM_FILE *File = SimOpen((SIM_OPEN){Volume, Path, .Process = Process});
    assert_non_null(File);
    return File;
}

/* Requests that are under way together share the block, so only the data of writes is defined. */
SIM_REQUEST Transfer(UCHAR Major) {
    static UCHAR Blocks[2][4 * KB];
    return (SIM_REQUEST){Major, .Length = Major == IRP_MJ_FLUSH_BUFFERS ? 0 : 4 * KB,
                         .Buffer = Blocks[Major == IRP_MJ_READ]};
}

SIM_IO *BeginRequest(SIM_FILE *File, SIM_REQUEST Request) {
    SIM_IO *Io = SimPrepare(File, Request);
    SimStart(Io);
    return Io;
}

SIM_IO *Begin(SIM_FILE *File, UCHAR Major) {
    return BeginRequest(File, Transfer(Major));
}

SIM_IO *BeginHeld(SIM_FILE *File, SIM_REQUEST Request) {
    for (int Passed = 0;; Passed++) {
        SIM_IO *Io = BeginRequest(File, Request);
        if (!Io->WentDown) {
            return Io;
        }
        assert_in_range(Passed, 0, 3);
        Expect(Io, STATUS_SUCCESS);
    }
}

void Expect(SIM_IO *Io, NTSTATUS Status) {
    assert_int_equal(SimAwait(Io), Status);
    SimRelease(Io);
}

flow_report AwaitAttribution(SIM_FILE *File, const char *Identity) {
    flow_report Before = {0};
    (void)find_report(Identity, &Before);
    flow_report Flow = Before;
    for (uint64_t DeadlineNs = host_now_ns() + PATIENCE_NS; Flow.id == Before.id && Flow.released == Before.released;) {
        assert_true(host_now_ns() < DeadlineNs);
        SIM_IO *Io = Begin(File, IRP_MJ_READ);
        while (!Io->Completed) {
            SimAdvanceClock(MS);
            host_sleep(100000);
        }
        Expect(Io, STATUS_SUCCESS);
        (void)find_report(Identity, &Flow);
        Before.id = Flow.released == 0 ? Flow.id : Before.id;
    }
    return Flow;
}
