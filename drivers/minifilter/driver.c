/* Loading and unloading, and what the driver registers for. Any operation not listed here never reaches it. */
#include "create.h"
#include "fsctl.h"
#include "handle.h"
#include "platform.h"
#include "port.h"
#include "release.h"
#include "stage.h"
#include "trace.h"
#include "transfer.h"
#include "volume.h"

/* The bits of the registry value Parameters\Roles. */
enum { IofRoleClient = 1, IofRoleServer = 2, IofRoleGuest = 4 };

DRIVER_INITIALIZE DriverEntry;

IOF_DRIVER IofDriver;

static const GUID IofProvider = {0x043930cb, 0x7ce0, 0x5b85, {0x21, 0x6b, 0xb1, 0x76, 0xf2, 0xb8, 0x8b, 0xae}};

_IRQL_requires_(PASSIVE_LEVEL)
static VOID IofStop(VOID) {
    IofPortStop();
    IofVolumesLeave(&IofDriver.Client);
    IofVolumesLeave(&IofDriver.Local);
    /* This tears down each instance and waits for its requests, which the release threads must be there to resume. */
    FltUnregisterFilter(IofDriver.Filter);
    IofReleaseStop();
    IofPortFree();
    IofStageStop(&IofDriver.Client);
    IofStageStop(&IofDriver.Local);
    IofTraceStop();
}

static NTSTATUS FLTAPI IofUnload(_In_ FLT_FILTER_UNLOAD_FLAGS Flags) {
    UNREFERENCED_PARAMETER(Flags);
    IofTraceStatus(IofInformation, "Unloading", STATUS_SUCCESS);
    IofStop();
    return STATUS_SUCCESS;
}

static const FLT_CONTEXT_REGISTRATION IofContexts[] = {{.ContextType = FLT_INSTANCE_CONTEXT,
                                                        .ContextCleanupCallback = IofVolumeCleanup,
                                                        .Size = sizeof(IOF_VOLUME),
                                                        .PoolTag = IOF_POOL_TAG},
                                                       {.ContextType = FLT_STREAMHANDLE_CONTEXT,
                                                        .ContextCleanupCallback = IofHandleCleanup,
                                                        .Size = sizeof(IOF_HANDLE),
                                                        .PoolTag = IOF_POOL_TAG},
                                                       {.ContextType = FLT_CONTEXT_END}};

static const FLT_OPERATION_REGISTRATION IofOperations[] = {
    {IRP_MJ_CREATE, 0, IofPreCreate, IofPostCreate, NULL},
    {IRP_MJ_CLEANUP, 0, IofPreCleanup, NULL, NULL},
    {IRP_MJ_READ, 0, IofPreTransfer, IofPostTransfer, NULL},
    {IRP_MJ_WRITE, 0, IofPreTransfer, IofPostTransfer, NULL},
    {IRP_MJ_FLUSH_BUFFERS, 0, IofPreTransfer, IofPostTransfer, NULL},
    {IRP_MJ_MDL_READ, 0, IofPreTransfer, NULL, NULL},
    {IRP_MJ_PREPARE_MDL_WRITE, 0, IofPreTransfer, NULL, NULL},
    {IRP_MJ_FILE_SYSTEM_CONTROL, 0, IofPreControl, NULL, NULL},
    {IRP_MJ_DEVICE_CONTROL, 0, IofPreControl, NULL, NULL},
    {IRP_MJ_OPERATION_END, 0, NULL, NULL, NULL}};

static const FLT_REGISTRATION IofRegistration = {.Size = sizeof(FLT_REGISTRATION),
                                                 .Version = FLT_REGISTRATION_VERSION,
                                                 .ContextRegistration = IofContexts,
                                                 .OperationRegistration = IofOperations,
                                                 .FilterUnloadCallback = IofUnload,
                                                 .InstanceSetupCallback = IofVolumeSetup,
                                                 .InstanceQueryTeardownCallback = IofVolumeQueryTeardown,
                                                 .InstanceTeardownStartCallback = IofVolumeTeardownStart,
                                                 .InstanceTeardownCompleteCallback = IofVolumeTeardownComplete};

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofOpenKey(_In_opt_ HANDLE Parent, _In_ PUNICODE_STRING Name, _Out_ PHANDLE Key) {
    OBJECT_ATTRIBUTES Attributes;
    InitializeObjectAttributes(&Attributes, Name, OBJ_CASE_INSENSITIVE | OBJ_KERNEL_HANDLE, Parent, NULL);
    return ZwOpenKey(Key, KEY_QUERY_VALUE, &Attributes);
}

/* Leaves *Value alone if Parameters has no such DWORD. One of another type, or above `Most`, stops the load. */
_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofReadSetting(_In_ PUNICODE_STRING RegistryPath, _In_z_ const WCHAR *Name, _In_ ULONG Most,
                               _Inout_ PULONG Value) {
    UNICODE_STRING ParametersName;
    RtlInitUnicodeString(&ParametersName, L"Parameters");
    UNICODE_STRING ValueName;
    RtlInitUnicodeString(&ValueName, Name);
    union {
        KEY_VALUE_PARTIAL_INFORMATION Value;
        UCHAR Bytes[sizeof(KEY_VALUE_PARTIAL_INFORMATION) + sizeof(ULONG)];
    } Buffer = {0};
    HANDLE Service = NULL;
    HANDLE Parameters = NULL;
    ULONG Length = 0;

    NTSTATUS Status = IofOpenKey(NULL, RegistryPath, &Service);
    if (NT_SUCCESS(Status)) {
        Status = IofOpenKey(Service, &ParametersName, &Parameters);
        (VOID) ZwClose(Service);
    }
    if (NT_SUCCESS(Status)) {
        Status = ZwQueryValueKey(Parameters, &ValueName, KeyValuePartialInformation, &Buffer, sizeof Buffer, &Length);
        (VOID) ZwClose(Parameters);
    }
    if (!NT_SUCCESS(Status)) {
        return Status == STATUS_OBJECT_NAME_NOT_FOUND ? STATUS_SUCCESS : Status;
    }
    RtlCopyMemory(Value, Buffer.Bytes + FIELD_OFFSET(KEY_VALUE_PARTIAL_INFORMATION, Data), sizeof *Value);
    return Buffer.Value.Type == REG_DWORD && *Value <= Most ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER;
}

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofStart(_In_ PUNICODE_STRING RegistryPath) {
    ULONG Roles = IofRoleClient | IofRoleServer;
    ULONG TrustDiskMap = 0;
    NTSTATUS Status = IofReadSetting(RegistryPath, L"Roles", IofRoleGuest | IofRoleClient, &Roles);
    if (NT_SUCCESS(Status)) {
        Status =
            Roles != 0 ? IofReadSetting(RegistryPath, L"TrustDiskMap", 1, &TrustDiskMap) : STATUS_INVALID_PARAMETER;
    }
    if (!NT_SUCCESS(Status)) {
        IofTraceStatus(IofError, "BadSetting", Status);
        return Status;
    }
    IofDriver.TrustsDiskMap = TrustDiskMap != 0;
    if (FlagOn(Roles, IofRoleClient)) {
        Status = IofStageStart(&IofDriver.Client, IOFLOW_ROLE_CLIENT);
    }
    if (NT_SUCCESS(Status) && FlagOn(Roles, IofRoleServer | IofRoleGuest)) {
        Status = IofStageStart(&IofDriver.Local, FlagOn(Roles, IofRoleGuest) ? IOFLOW_ROLE_GUEST : IOFLOW_ROLE_SERVER);
    }
    if (NT_SUCCESS(Status)) {
        Status = IofReleaseStart();
    }
    if (NT_SUCCESS(Status)) {
        Status = IofPortStart();
    }
    return NT_SUCCESS(Status) ? FltStartFiltering(IofDriver.Filter) : Status;
}

_Use_decl_annotations_
NTSTATUS DriverEntry(PDRIVER_OBJECT DriverObject, PUNICODE_STRING RegistryPath) {
    /* No callback comes before FltStartFiltering. */
    NTSTATUS Status = FltRegisterFilter(DriverObject, &IofRegistration, &IofDriver.Filter);
    if (!NT_SUCCESS(Status)) {
        return Status;
    }
    IofTraceStart(&IofProvider, "IOFlow.Minifilter");
    Status = IofStart(RegistryPath);
    IofTraceStatus(NT_SUCCESS(Status) ? IofInformation : IofError, "Loaded", Status);
    if (!NT_SUCCESS(Status)) {
        IofStop();
    }
    return Status;
}
