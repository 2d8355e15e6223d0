#include "device.h"

#include "platform.h"
#include "queue.h"
#include "stage.h"
#include "trace.h"

/* Longer than the controller lists a flow that has stopped. */
#define IOF_UNUSED_DEVICE_LIFE_NS (120 * IOF_SECOND_NS)
#define IOF_UNDECLARED_LIMIT 256

_Use_decl_annotations_
IOF_DEVICE *IofDeviceFind(IOF_STAGE *Stage, const ioflow_place *Place) {
    for (PLIST_ENTRY Link = Stage->Devices.Flink; Link != &Stage->Devices; Link = Link->Flink) {
        IOF_DEVICE *Device = CONTAINING_RECORD(Link, IOF_DEVICE, InStage);
        if (Device->Key == Place->key) {
            return Device;
        }
    }
    return NULL;
}

_Use_decl_annotations_
VOID IofDeviceDereference(IOF_DEVICE *Device) {
    if (InterlockedDecrement(&Device->References) == 0) {
        IofQueueDelete(Device);
        if (Device->Core != NULL) {
            ioflow_device_remove(Device->Core);
        }
        IofFree(Device);
    }
}

static ULONG IofCountUndeclared(_In_ const IOF_STAGE *Stage) {
    ULONG Count = 0;
    for (PLIST_ENTRY Link = Stage->Devices.Flink; Link != &Stage->Devices; Link = Link->Flink) {
        Count += CONTAINING_RECORD(Link, IOF_DEVICE, InStage)->Declared ? 0 : 1;
    }
    return Count;
}

_Use_decl_annotations_
IOF_DEVICE *IofDeviceCreate(const IOF_VOLUME *Volume, const ioflow_place *Place, BOOLEAN Declared) {
    IOF_STAGE *Stage = Volume->Stage;
    IOF_DEVICE *Device =
        Declared || IofCountUndeclared(Stage) < IOF_UNDECLARED_LIMIT ? IofAllocate(sizeof *Device) : NULL;
    if (Device != NULL) {
        Device->Stage = Stage;
        Device->Key = Place->key;
        Device->References = 1;
        Device->Volume = Volume;
        Device->Declared = Declared;
        Device->UnboundSinceNs = IofNowNs();
        if (NT_SUCCESS(IofQueueInitialize(Device, Volume->Instance))) {
            Device->Core = ioflow_device_add(Stage->Core, (uint32_t)(Place->key ^ (Place->key >> 32)), Place->share,
                                             Place->location, Device);
        }
        if (Device->Core == NULL) {
            IofDeviceDereference(Device);
            Device = NULL;
        }
    }
    if (Device == NULL) {
        IofTrace(IofError, "DeviceAdded", STATUS_INSUFFICIENT_RESOURCES, Place->location, Place->root);
        return NULL;
    }
    InsertTailList(&Stage->Devices, &Device->InStage);

    IofStageRaise(Stage, IOFLOW_EVENT_DEVICES);
    IofTrace(IofInformation, "DeviceAdded", STATUS_SUCCESS, Place->location, Place->root);
    return Device;
}

_IRQL_requires_max_(APC_LEVEL)
static VOID IofDeviceRetire(_Inout_ IOF_DEVICE *Device) {
    IofQueueDrain(Device);
    ioflow_device_withdraw(Device->Core);
    (VOID) RemoveEntryList(&Device->InStage);
    Device->Volume = NULL;

    IofStageRaise(Device->Stage, IOFLOW_EVENT_DEVICES);
    IofDeviceDereference(Device);
}

static const IOF_VOLUME *IofVolumeOf(_In_ IOF_STAGE *Stage, _In_ const ioflow_place *Place) {
    for (PLIST_ENTRY Link = Stage->Volumes.Flink; Link != &Stage->Volumes; Link = Link->Flink) {
        const IOF_VOLUME *Volume = CONTAINING_RECORD(Link, IOF_VOLUME, InStage);
        if (ioflow_place_is_on(Place, Volume->Name.key)) {
            return Volume;
        }
    }
    return NULL;
}

static BOOLEAN IofIsDeclared(_In_ const IOF_DEVICE *Device) {
    const ioflow_place *Place = NULL;
    for (SIZE_T Index = 0; (Place = ioflow_directory_place(Device->Stage->Directory, Index)) != NULL; Index++) {
        if (Place->key == Device->Key) {
            return IofVolumeOf(Device->Stage, Place) == Device->Volume;
        }
    }
    return FALSE;
}

_Use_decl_annotations_
BOOLEAN IofDevicesReconcile(IOF_STAGE *Stage) {
    InterlockedIncrement(&Stage->Generation);
    for (PLIST_ENTRY Link = Stage->Devices.Flink; Link != &Stage->Devices;) {
        IOF_DEVICE *Device = CONTAINING_RECORD(Link, IOF_DEVICE, InStage);
        Link = Link->Flink;
        Device->Declared = IofIsDeclared(Device);
        if (!Device->Volume->Attached || (!Device->Declared && Stage->Host.role != IOFLOW_ROLE_CLIENT)) {
            IofDeviceRetire(Device);
        }
    }
    BOOLEAN Complete = TRUE;
    const ioflow_place *Place = NULL;
    for (SIZE_T Index = 0; (Place = ioflow_directory_place(Stage->Directory, Index)) != NULL; Index++) {
        const IOF_VOLUME *Volume = IofVolumeOf(Stage, Place);
        if (Volume != NULL && IofDeviceFind(Stage, Place) == NULL) {
            Complete = IofDeviceCreate(Volume, Place, TRUE) != NULL && Complete;
        }
    }
    return Complete;
}

_Use_decl_annotations_
VOID IofDevicesRetireUnused(IOF_STAGE *Stage) {
    ULONG64 NowNs = IofNowNs();
    for (PLIST_ENTRY Link = Stage->Devices.Flink; Link != &Stage->Devices;) {
        IOF_DEVICE *Device = CONTAINING_RECORD(Link, IOF_DEVICE, InStage);
        Link = Link->Flink;
        if (!Device->Declared && Device->Bindings == 0 && NowNs >= Device->UnboundSinceNs + IOF_UNUSED_DEVICE_LIFE_NS) {
            IofDeviceRetire(Device);
        }
    }
}
