/* Loading and unloading, and what the driver registers for. */
#include "control.h"
#include "module.h"
#include "oid.h"
#include "send.h"
#include "stage.h"
#include "switch.h"
#include "trace.h"

DRIVER_INITIALIZE DriverEntry;
static DRIVER_UNLOAD IofUnload;

IOF_DRIVER IofDriver;

static const GUID IofProvider = {0xcd4b505a, 0xe882, 0x59bd, {0xf2, 0x26, 0xf8, 0xf0, 0xf6, 0xf0, 0x8e, 0xc5}};

static NDIS_HANDLE IofRegistration;

_Use_decl_annotations_
static VOID IofUnload(PDRIVER_OBJECT DriverObject) {
    UNREFERENCED_PARAMETER(DriverObject);
    IofTraceStatus(IofInformation, "Unloading", STATUS_SUCCESS);
    IofControlStop();
    if (IofRegistration != NULL) {
        /* This pauses and detaches each module. */
        NdisFDeregisterFilterDriver(IofRegistration);
    }
    IofStageStop();
    IofTraceStop();
}

/* Modules can attach before this returns. */
_IRQL_requires_(PASSIVE_LEVEL)
static NDIS_STATUS IofRegister(_In_ PDRIVER_OBJECT DriverObject) {
    /* The INFs' NetCfgInstanceId. */
    RtlInitUnicodeString(&IofDriver.UniqueName, L"{9c4f6e1a-53b8-4d27-a0e9-7b1c2d85f643}");
    RtlInitUnicodeString(&IofDriver.FriendlyName, L"IOFlow network stage");
    NDIS_FILTER_DRIVER_CHARACTERISTICS Characteristics = {
        .Header =
            IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_FILTER_DRIVER_CHARACTERISTICS, NDIS_FILTER_CHARACTERISTICS_REVISION_2,
                              NDIS_SIZEOF_FILTER_DRIVER_CHARACTERISTICS_REVISION_2),
        .MajorNdisVersion = 6,
        .MinorNdisVersion = 30,
        .MajorDriverVersion = 1,
        .FriendlyName = IofDriver.FriendlyName,
        .UniqueName = IofDriver.UniqueName,
        .AttachHandler = IofAttach,
        .DetachHandler = IofDetach,
        .RestartHandler = IofRestart,
        .PauseHandler = IofPause,
        .SendNetBufferListsHandler = IofSend,
        .SendNetBufferListsCompleteHandler = IofSendComplete,
        .CancelSendNetBufferListsHandler = IofCancelSend,
        .OidRequestHandler = IofOidRequest,
        .OidRequestCompleteHandler = IofOidComplete,
        .CancelOidRequestHandler = IofOidCancel,
        .NetPnPEventHandler = IofNetPnPEvent};
    RtlInitUnicodeString(&Characteristics.ServiceName, L"ioflownet");
    NDIS_HANDLE Handle = NULL;
    NDIS_STATUS Status = NdisFRegisterFilterDriver(DriverObject, DriverObject, &Characteristics, &Handle);
    IofRegistration = Status == NDIS_STATUS_SUCCESS ? Handle : NULL;
    return Status;
}

_Use_decl_annotations_
NTSTATUS DriverEntry(PDRIVER_OBJECT DriverObject, PUNICODE_STRING RegistryPath) {
    UNREFERENCED_PARAMETER(RegistryPath);
    if (NdisGetVersion() < NDIS_RUNTIME_VERSION_630) {
        return STATUS_NOT_SUPPORTED;
    }
    DriverObject->DriverUnload = IofUnload;
    IofTraceStart(&IofProvider, "IOFlow.Network");
    NTSTATUS Status = IofStageStart();
    if (NT_SUCCESS(Status)) {
        Status = IofRegister(DriverObject);
    }
    if (NT_SUCCESS(Status)) {
        Status = IofControlStart(IofRegistration);
    }
    IofTraceStatus(NT_SUCCESS(Status) ? IofInformation : IofError, "Loaded", Status);
    if (!NT_SUCCESS(Status)) {
        IofUnload(DriverObject);
    }
    return Status;
}
