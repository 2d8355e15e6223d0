/* The simulated NDIS as Wine's ndis.sys. The control device is one of Wine's, so its requests are real IRPs. */
#include <stdio.h>

#include "frames.h"
#include "imports.h"
#include "network_machine.h"
#include "stack.h"

NTSTATUS IoCreateDevice(PDRIVER_OBJECT Driver, ULONG ExtensionSize, PUNICODE_STRING Name, DEVICE_TYPE Type,
                        ULONG Characteristics, BOOLEAN Exclusive, PDEVICE_OBJECT *Device);
VOID IoDeleteDevice(PDEVICE_OBJECT Device);
NTSTATUS IoCreateSymbolicLink(PUNICODE_STRING Link, PUNICODE_STRING Target);
NTSTATUS IoDeleteSymbolicLink(PUNICODE_STRING Link);

static DRIVER_UNLOAD *DriversUnload;
static UNICODE_STRING Link;

/* The driver's first call, so nothing has come from Wine's pool yet. */
UINT NdisGetVersion(VOID) {
    take_over_imports("ioflownet.sys");
    (void)SimThread();
    SimAddNetwork();
    return NDIS_RUNTIME_VERSION_630;
}

static VOID Unload(PDRIVER_OBJECT Driver) {
    DriversUnload(Driver);
    SimCheckForLeaks();
    host_report("the network driver unloaded, with nothing left behind");
}

static void StartMachine(PDRIVER_OBJECT Driver) {
    static const SIM_SERVICE Service = {SimRunNetworkCommand};
    DriversUnload = Driver->DriverUnload;
    Driver->DriverUnload = Unload;
    FILE *File = fopen(WINE_NETWORK_PORT_FILE, "w");
    SimRequire(File != NULL, "cannot write " WINE_NETWORK_PORT_FILE);
    (void)fprintf(File, "%d", SimServe(&Service));
    (void)fclose(File);
}

NDIS_STATUS NdisRegisterDeviceEx(NDIS_HANDLE Driver, NDIS_DEVICE_OBJECT_ATTRIBUTES *Attributes, PDEVICE_OBJECT *Device,
                                 NDIS_HANDLE *Handle) {
    PDRIVER_OBJECT Object = SimNdisDriver.Object;
    for (size_t Major = 0; Major <= IRP_MJ_MAXIMUM_FUNCTION; Major++) {
        if (Attributes->MajorFunctions[Major] != NULL) {
            Object->MajorFunction[Major] = Attributes->MajorFunctions[Major];
        }
    }
    Link = *Attributes->SymbolicName;
    SimRequire(NT_SUCCESS(IoCreateDevice(Object, 0, Attributes->DeviceName, FILE_DEVICE_NETWORK, 0, FALSE, Device)) &&
                   NT_SUCCESS(IoCreateSymbolicLink(&Link, Attributes->DeviceName)),
               "Wine refuses the device");
    SimCount(SimDevice, 1);
    *Handle = *Device;
    StartMachine(Object);
    return NDIS_STATUS_SUCCESS;
}

VOID NdisDeregisterDeviceEx(NDIS_HANDLE Handle) {
    (void)IoDeleteSymbolicLink(&Link);
    IoDeleteDevice(Handle);
    SimCount(SimDevice, -1);
}
