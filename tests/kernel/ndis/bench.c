#include "bench.h"

SIM_ADAPTER Ethernet = {"\\DEVICE\\{0A1B2C3D-0000-4000-8000-000000000001}", "Ethernet 2"};
SIM_ADAPTER Switch = {"7E3B1F60-0000-4000-8000-000000000002", "Tenants", .IsSwitch = true};
const ioflow_mark Expedited = {46, 5};

static bool Loaded;
static PFILE_OBJECT Calls;

/* As the slave does, it tries again when the driver has no memory for the message. */
static size_t SendToDevice(const uint8_t *Bytes, size_t Length) {
    if (Calls == NULL) {
        assert_int_equal(SimOpenDevice(DEVICE, &Calls), STATUS_SUCCESS);
    }
    ULONG Returned = 0;
    NTSTATUS Status = STATUS_INSUFFICIENT_RESOURCES;
    while (Status == STATUS_INSUFFICIENT_RESOURCES) {
        SIM_IRP *Irp = SimPrepareControl(Calls, IOCTL_CALL, Bytes, (ULONG)Length, sizeof rig.reply);
        SimStartControl(Irp);
        Status = SimEndControl(Irp, rig.reply, &Returned);
    }
    assert_int_equal(Status, STATUS_SUCCESS);
    return Returned;
}

void StartBench(void) {
    rig.transport = SendToDevice;
    SimStopClock();
    SimAddAdapter(&Ethernet);
    SimAddAdapter(&Switch);
    SimConnectNic(&Switch, ExternalPort, NdisSwitchNicTypeExternal, "");
    SimConnectNic(&Switch, HostPort, NdisSwitchNicTypeInternal, "");
    SimConnectNic(&Switch, Vm1Port, NdisSwitchNicTypeSynthetic, VM1_ID);
    SimConnectNic(&Switch, Vm2Port, NdisSwitchNicTypeEmulated, VM2_ID);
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
    assert_int_equal(ChooseDevice("switch"), 2);
}

void HangUp(void) {
    if (Calls != NULL) {
        SimCloseDevice(Calls);
    }
    Calls = NULL;
}

void Unload(void) {
    HangUp();
    SimUnloadDriver();
    Loaded = false;
}

void AddPortPolicy(USHORT Port, service_call Service) {
    const ioflow_connection_pattern Pattern = {.from.last_port = UINT16_MAX, .to = {{0}, 0, Port, Port}};
    add_rule((rule_call){.id = Service.queue, .queue = Service.queue, .connection = &Pattern});
    add_service(Service);
}

void Limit(const char *Vm) {
    begin_batch();
    add_bucket(1, 0, LIMIT_BYTES, 0);
    add_policy(Vm, (service_call){.queue = 1, .size = 64, .buckets = {1}});
    commit();
}

void Mark(ioflow_mark Marks) {
    begin_batch();
    AddPortPolicy(MARKED_PORT, (service_call){.queue = 2, .mark = &Marks});
    commit();
}

SIM_PACKET *Begin(SIM_ADAPTER *Adapter, SIM_SEND Send) {
    SIM_PACKET *Packet = SimMakePacket(Send);
    SimSend(Adapter, &Packet, 1);
    return Packet;
}

static bool IsBackOrHeld(void *Packet) {
    return ((SIM_PACKET *)Packet)->Completed || HeldCount() != 0;
}

SIM_PACKET *BeginHeld(SIM_ADAPTER *Adapter, SIM_SEND Send) {
    for (int Passed = 0;; Passed++) {
        SIM_PACKET *Packet = Begin(Adapter, Send);
        assert_true(SimEventually(IsBackOrHeld, Packet, PATIENCE_NS));
        if (!Packet->Completed) {
            return Packet;
        }
        assert_in_range(Passed, 0, 10);
        Expect(Packet, NDIS_STATUS_SUCCESS);
    }
}

SIM_PACKET *Await(SIM_PACKET *Packet, NDIS_STATUS Status) {
    AwaitFlag(&Packet->Completed);
    assert_int_equal(Packet->Status, Status);
    return Packet;
}

void Expect(SIM_PACKET *Packet, NDIS_STATUS Status) {
    SimFreePacket(Await(Packet, Status));
}

int DscpOf(SIM_ADAPTER *Adapter, SIM_SEND Send) {
    SIM_PACKET *Packet = Await(Begin(Adapter, Send), NDIS_STATUS_SUCCESS);
    int Dscp = Packet->Dscp;
    SimFreePacket(Packet);
    return Dscp;
}

uint32_t HeldCount(void) {
    assert_int_equal(ask_for_stats(0, 0, 0), IOFLOW_OK);
    ioflow_reader Fields;
    assert_int_equal(ioflow_read_record(&rig.records, &Fields), IOFLOW_DEVICE_STATS);
    ioflow_read_u64(&Fields);
    return ioflow_read_u32(&Fields);
}
