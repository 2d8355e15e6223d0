#include "control.h"

#include <ioflow_wire.h>

#include "events.h"
#include "trace.h"

static struct {
    NDIS_HANDLE Device;
    PFILE_OBJECT Slave; /* [control] The first to make a call has the stage until it is closed. */
} IofControl;

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofCall(_Inout_ PIRP Irp) {
    const IO_STACK_LOCATION *Stack = IoGetCurrentIrpStackLocation(Irp);
    ULONG Length = Stack->Parameters.DeviceIoControl.InputBufferLength;
    ULONG Capacity = Stack->Parameters.DeviceIoControl.OutputBufferLength;
    if (Length == 0 || Length > IOFLOW_MESSAGE_LIMIT) {
        return IofEndIrp(Irp, STATUS_INVALID_BUFFER_SIZE, 0);
    }
    if (Capacity < IOFLOW_REPLY_MINIMUM) {
        return IofEndIrp(Irp, STATUS_BUFFER_TOO_SMALL, 0);
    }
    /* The reply overwrites the system's one buffer. */
    PUCHAR Message = IofAllocate(Length);
    if (Message == NULL) {
        return IofEndIrp(Irp, STATUS_INSUFFICIENT_RESOURCES, 0);
    }
    RtlCopyMemory(Message, Irp->AssociatedIrp.SystemBuffer, Length);
    SIZE_T Replied = 0;

    IofLockExclusive(&IofDriver.ControlLock);
    if (IofControl.Slave == NULL) {
        IofControl.Slave = Stack->FileObject;
        IofTraceStatus(IofInformation, "SlaveConnected", STATUS_SUCCESS);
    }
    if (IofControl.Slave == Stack->FileObject) {
        Replied =
            ioflow_control(IofDriver.Core, Message, Length, Irp->AssociatedIrp.SystemBuffer, Capacity, IofNowNs());
    }
    IofUnlock(&IofDriver.ControlLock);
    IofFree(Message);
    return IofEndIrp(Irp, Replied != 0 ? STATUS_SUCCESS : STATUS_DEVICE_BUSY, Replied);
}

/* At the close and not the cleanup, which a call could still follow. */
_IRQL_requires_max_(APC_LEVEL)
static VOID IofForgetSlave(_In_ PFILE_OBJECT File) {
    IofLockExclusive(&IofDriver.ControlLock);
    if (IofControl.Slave == File) {
        IofControl.Slave = NULL;
        IofTraceStatus(IofInformation, "SlaveDisconnected", STATUS_SUCCESS);
    }
    IofUnlock(&IofDriver.ControlLock);
}

static DRIVER_DISPATCH IofDispatch;

_Use_decl_annotations_
static NTSTATUS IofDispatch(PDEVICE_OBJECT Device, PIRP Irp) {
    UNREFERENCED_PARAMETER(Device);
    const IO_STACK_LOCATION *Stack = IoGetCurrentIrpStackLocation(Irp);
    switch (Stack->MajorFunction) {
    case IRP_MJ_CREATE:
        /* Windows may leave it to the driver to check access to a name below its device. */
        return IofEndIrp(Irp, Stack->FileObject->FileName.Length == 0 ? STATUS_SUCCESS : STATUS_ACCESS_DENIED, 0);
    case IRP_MJ_CLEANUP:
        IofEventsCleanup(Stack->FileObject);
        return IofEndIrp(Irp, STATUS_SUCCESS, 0);
    case IRP_MJ_CLOSE:
        IofForgetSlave(Stack->FileObject);
        return IofEndIrp(Irp, STATUS_SUCCESS, 0);
    default:
        break;
    }
    switch (Stack->Parameters.DeviceIoControl.IoControlCode) {
    case IOF_IOCTL_CALL:
        return IofCall(Irp);
    case IOF_IOCTL_EVENTS:
        return IofEventsAwait(Irp);
    default:
        return IofEndIrp(Irp, STATUS_INVALID_DEVICE_REQUEST, 0);
    }
}

_Use_decl_annotations_
NDIS_STATUS IofControlStart(NDIS_HANDLE Driver) {
    PDRIVER_DISPATCH Routines[IRP_MJ_MAXIMUM_FUNCTION + 1] = {[IRP_MJ_CREATE] = IofDispatch,
                                                              [IRP_MJ_CLEANUP] = IofDispatch,
                                                              [IRP_MJ_CLOSE] = IofDispatch,
                                                              [IRP_MJ_DEVICE_CONTROL] = IofDispatch};
    UNICODE_STRING Name;
    UNICODE_STRING Link;
    UNICODE_STRING Access;
    RtlInitUnicodeString(&Name, L"\\Device\\IOFlowNet");
    RtlInitUnicodeString(&Link, L"\\DosDevices\\IOFlowNet");
    RtlInitUnicodeString(&Access, L"D:P(A;;GA;;;SY)(A;;GA;;;BA)");
    NDIS_DEVICE_OBJECT_ATTRIBUTES Attributes = {
        .Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_DEVICE_OBJECT_ATTRIBUTES, NDIS_DEVICE_OBJECT_ATTRIBUTES_REVISION_1,
                                    NDIS_SIZEOF_DEVICE_OBJECT_ATTRIBUTES_REVISION_1),
        .DeviceName = &Name,
        .SymbolicName = &Link,
        .MajorFunctions = Routines,
        .DefaultSDDLString = &Access};
    PDEVICE_OBJECT Device = NULL;
    NDIS_HANDLE Handle = NULL;
    NDIS_STATUS Status = NdisRegisterDeviceEx(Driver, &Attributes, &Device, &Handle);
    IofControl.Device = Status == NDIS_STATUS_SUCCESS ? Handle : NULL;
    return Status;
}

_Use_decl_annotations_
VOID IofControlStop(VOID) {
    if (IofControl.Device != NULL) {
        NdisDeregisterDeviceEx(IofControl.Device);
    }
}
