#include "stage.h"

#include "events.h"
#include "queue.h"
#include "trace.h"

#define IOF_LOCATION_LIMIT 1024
/* Or one VM that Hyper-V or a slow uplink holds back would fill the window of a whole switch. */
#define IOF_STUCK_AFTER_NS (20 * IOF_MILLISECOND_NS)

_IRQL_raises_(DISPATCH_LEVEL)
static void IofHostLock(_In_ void *Module) {
    IofQueueLock(Module);
}

_IRQL_requires_(DISPATCH_LEVEL)
static void IofHostUnlock(_In_ void *Module) {
    IofQueueUnlockQuietly(Module);
}

_IRQL_requires_(DISPATCH_LEVEL)
static void IofHostRaise(_In_ void *Module, _In_ ioflow_event Event) {
    IofEventsRaise(Event);
    ((IOF_MODULE *)Module)->RaisedEvent = TRUE;
}

_Use_decl_annotations_
NTSTATUS IofStageStart(VOID) {
    ioflow_host Host = IofKernelHost(IOFLOW_ROLE_NETWORK);
    Host.lock_device = IofHostLock;
    Host.unlock_device = IofHostUnlock;
    Host.raise_event = IofHostRaise;
    Host.default_hop = IofText("network");
    Host.stuck_after_ns = IOF_STUCK_AFTER_NS;
    IofDriver.Core = ioflow_stage_create(&Host);
    if (IofDriver.Core == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    (VOID) ExInitializeResourceLite(&IofDriver.ControlLock);
    IofEventsInitialize();
    return STATUS_SUCCESS;
}

_Use_decl_annotations_
VOID IofStageStop(VOID) {
    if (IofDriver.Core != NULL) {
        ioflow_stage_destroy(IofDriver.Core);
        (VOID) ExDeleteResourceLite(&IofDriver.ControlLock);
    }
}

_Use_decl_annotations_
ioflow_text IofShareOf(const IOF_MODULE *Module) {
    return IofText(Module->Switch != NULL ? "switch" : "adapter");
}

_Use_decl_annotations_
NDIS_STATUS IofStageNameDevice(IOF_MODULE *Module, const UNICODE_STRING *Name, const UNICODE_STRING *FriendlyName) {
    PCHAR Location = IofAllocate(IOF_LOCATION_LIMIT);
    if (Location == NULL) {
        return NDIS_STATUS_RESOURCES;
    }
    const UNICODE_STRING *Shown = FriendlyName->Length != 0 ? FriendlyName : Name;
    ULONG Length = 0;
    /* A longer name is cut short. */
    (VOID) RtlUnicodeToUTF8N(Location, IOF_LOCATION_LIMIT, &Length, Shown->Buffer, Shown->Length);
    IofFree((PVOID)Module->Location.bytes);
    Module->Location.bytes = Location;
    Module->Location.length = Length;

    ULONG64 Hash = 0;
    for (SIZE_T Index = 0; Index < Name->Length / sizeof(WCHAR); Index++) {
        Hash = IofMix(Hash, RtlUpcaseUnicodeChar(Name->Buffer[Index]));
    }
    Module->Id = (ULONG)Hash;
    return NDIS_STATUS_SUCCESS;
}

_IRQL_requires_(PASSIVE_LEVEL)
static VOID IofAnnounce(_In_ const IOF_MODULE *Module, _In_z_ const CHAR *Change) {
    IofTrace(IofInformation, Change, STATUS_SUCCESS, Module->Location, IofShareOf(Module));
    IofEventsRaise(IOFLOW_EVENT_DEVICES);
    IofEventsDeliver();
}

_Use_decl_annotations_
NDIS_STATUS IofStageAddDevice(IOF_MODULE *Module) {
    IofLockExclusive(&IofDriver.ControlLock);
    ioflow_device *Device = ioflow_device_add(IofDriver.Core, Module->Id, IofShareOf(Module), Module->Location, Module);
    IofQueueLock(Module);
    Module->Core = Device;
    IofQueueUnlockQuietly(Module);
    IofUnlock(&IofDriver.ControlLock);
    if (Device == NULL) {
        return NDIS_STATUS_RESOURCES;
    }
    IofAnnounce(Module, "DeviceAdded");
    return NDIS_STATUS_SUCCESS;
}

_Use_decl_annotations_
VOID IofStageWithdrawDevice(IOF_MODULE *Module) {
    if (Module->Core != NULL) {
        IofLockExclusive(&IofDriver.ControlLock);
        ioflow_device_withdraw(Module->Core);
        IofUnlock(&IofDriver.ControlLock);
        IofAnnounce(Module, "DeviceRemoved");
    }
}
