#include "devices.h"

#include <stdlib.h>

#include "poison.h"
#include "stack.h"

typedef struct OPEN_FILE {
    FILE_OBJECT Object;
    atomic_long Requests;
} OPEN_FILE;

struct SIM_IRP {
    IRP Irp;
    IO_STACK_LOCATION Stack;
    IO_STATUS_BLOCK Result;
    atomic_bool Completing;
    atomic_bool Completed;
};

static struct {
    atomic_bool Registered;
    atomic_long Files;
    char Link[64];
    char Access[128];
    PDRIVER_DISPATCH Routines[IRP_MJ_MAXIMUM_FUNCTION + 1];
} Control;

static KSPIN_LOCK CancelLock;

UINT NdisGetVersion(VOID) {
    return NDIS_RUNTIME_VERSION_630;
}

static void CopyText(char *To, ULONG Capacity, const UNICODE_STRING *From) {
    ULONG Length = 0;
    SimRequire(NT_SUCCESS(RtlUnicodeToUTF8N(To, Capacity - 1, &Length, From->Buffer, From->Length)), "a long name");
    To[Length] = '\0';
}

NDIS_STATUS NdisRegisterDeviceEx(NDIS_HANDLE Driver, NDIS_DEVICE_OBJECT_ATTRIBUTES *Attributes, PDEVICE_OBJECT *Device,
                                 NDIS_HANDLE *Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SIM_HEADER_IS(Attributes, NDIS_OBJECT_TYPE_DEVICE_OBJECT_ATTRIBUTES, 1, sizeof *Attributes);
    SimRequire(Driver == &SimNdisDriver && Attributes->DefaultSDDLString != NULL,
               "a device is registered without a driver, or is open to all");
    if (SimInjectsFault()) {
        return NDIS_STATUS_RESOURCES;
    }
    CopyText(Control.Link, sizeof Control.Link, Attributes->SymbolicName);
    CopyText(Control.Access, sizeof Control.Access, Attributes->DefaultSDDLString);
    memcpy(Control.Routines, Attributes->MajorFunctions, sizeof Control.Routines);
    SimCount(SimDevice, 1);
    *Device = *Handle = &Control;
    Control.Registered = true;
    return NDIS_STATUS_SUCCESS;
}

static bool HasNoFiles(void *Unused) {
    return Control.Files == 0;
}

VOID NdisDeregisterDeviceEx(NDIS_HANDLE Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(Handle == &Control && atomic_exchange(&Control.Registered, false), "no such device");
    SimRequire(SimEventually(HasNoFiles, NULL, SimPatienceNs), "the test unloads a driver whose device is open");
    SimCount(SimDevice, -1);
}

/* An ordinary user is any trustee but SYSTEM and the administrators. */
static bool Admits(const EPROCESS *Process) {
    for (const char *Entry = Control.Access; (Entry = strstr(Entry, ";;;")) != NULL; Entry++) {
        if (Process->IsAdministrator || (strncmp(Entry, ";;;SY)", 6) != 0 && strncmp(Entry, ";;;BA)", 6) != 0)) {
            return true;
        }
    }
    return false;
}

static SIM_IRP *NewIrp(PFILE_OBJECT File, UCHAR Major) {
    SIM_IRP *Irp = SimAllocate(sizeof *Irp);
    Irp->Stack = (IO_STACK_LOCATION){Major, .FileObject = File};
    Irp->Irp.Tail.Overlay.CurrentStackLocation = &Irp->Stack;
    ((OPEN_FILE *)File)->Requests++;
    return Irp;
}

SIM_IRP *SimPrepareControl(PFILE_OBJECT File, ULONG Code, const void *Input, ULONG Length, ULONG Capacity) {
    SimRequire((Code & 3) == METHOD_BUFFERED, "only buffered requests are simulated");
    SIM_IRP *Irp = NewIrp(File, IRP_MJ_DEVICE_CONTROL);
    Irp->Stack.Parameters.DeviceIoControl.IoControlCode = Code;
    Irp->Stack.Parameters.DeviceIoControl.InputBufferLength = Length;
    Irp->Stack.Parameters.DeviceIoControl.OutputBufferLength = Capacity;
    if (Length != 0 || Capacity != 0) {
        Irp->Irp.AssociatedIrp.SystemBuffer = memcpy(SimAllocate(Length > Capacity ? Length : Capacity), Input, Length);
    }
    return Irp;
}

void SimStartControl(SIM_IRP *Irp) {
    SIM_THREAD Before = SimEnterDriver();
    NTSTATUS Status = Control.Routines[Irp->Stack.MajorFunction]((PDEVICE_OBJECT)&Control, &Irp->Irp);
    SimLeaveDriver(Before, "a dispatch routine");
    SimRequire(FlagOn(Irp->Stack.Control, SL_PENDING_RETURNED) ? Status == STATUS_PENDING
                                                               : Irp->Completed && Status == Irp->Result.Status,
               "a dispatch routine returns what did not become of its request");
}

VOID IofCompleteRequest(PIRP Irp, CHAR Boost) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_IRP *Own = (SIM_IRP *)Irp;
    SimRequire(!atomic_exchange(&Own->Completing, true), "double completion of an IRP");
    SimRequire(SimThread()->SpinLocks == 0 && ReadAcquire(&Irp->CancelRoutine) == NULL,
               "an IRP is completed under a spin lock, or with its cancel routine set");
    SimRequire(Irp->IoStatus.Information <= Own->Stack.Parameters.DeviceIoControl.OutputBufferLength,
               "an IRP returns more than its buffer holds");
    Own->Result = Irp->IoStatus;
    SIM_POISON(&Irp->IoStatus);
    ((OPEN_FILE *)Own->Stack.FileObject)->Requests--;
    Own->Completed = true;
}

void SimCancelControl(SIM_IRP *Irp) {
    SIM_THREAD Before = SimEnterDriver();
    KIRQL Irql = KeAcquireSpinLockRaiseToDpc(&CancelLock);
    (void)InterlockedExchange(&Irp->Irp.Cancel, TRUE);
    DRIVER_CANCEL *Routine = IoSetCancelRoutine(&Irp->Irp, NULL);
    if (Routine != NULL) {
        Irp->Irp.CancelIrql = Irql;
        Routine((PDEVICE_OBJECT)&Control, &Irp->Irp);
    } else {
        IoReleaseCancelSpinLock(Irql);
    }
    SimLeaveDriver(Before, "a cancel routine");
}

VOID IoReleaseCancelSpinLock(KIRQL Irql) {
    KeReleaseSpinLock(&CancelLock, Irql);
}

bool SimControlHasEnded(void *Irp) {
    return ((SIM_IRP *)Irp)->Completed;
}

NTSTATUS SimEndControl(SIM_IRP *Irp, void *Output, PULONG Returned) {
    SimRequire(SimEventually(SimControlHasEnded, Irp, SimPatienceNs), "an IRP never ends");
    IO_STATUS_BLOCK Result = Irp->Result;
    if (Output != NULL && Result.Information != 0) {
        memcpy(Output, Irp->Irp.AssociatedIrp.SystemBuffer, Result.Information);
    }
    if (Returned != NULL) {
        *Returned = (ULONG)Result.Information;
    }
    free(Irp->Irp.AssociatedIrp.SystemBuffer);
    free(Irp);
    return Result.Status;
}

static NTSTATUS Call(PFILE_OBJECT File, UCHAR Major) {
    SIM_IRP *Irp = NewIrp(File, Major);
    SimStartControl(Irp);
    return SimEndControl(Irp, NULL, NULL);
}

static void FreeFile(PFILE_OBJECT File) {
    free(File->FileName.Buffer);
    free(File);
    Control.Files--;
}

/* As without FILE_DEVICE_SECURE_OPEN, a name below the device gets no access check. */
NTSTATUS SimOpenDevice(const char *Path, PFILE_OBJECT *File) {
    Control.Files++;
    PFILE_OBJECT New = SimAllocate(sizeof(OPEN_FILE));
    NTSTATUS Status = STATUS_OBJECT_NAME_NOT_FOUND;
    if (Control.Registered && strncmp(Path, Control.Link, strlen(Control.Link)) == 0) {
        New->FileName = SimUnicode(Path + strlen(Control.Link));
        Status =
            New->FileName.Length != 0 || Admits(SimCurrentProcess()) ? Call(New, IRP_MJ_CREATE) : STATUS_ACCESS_DENIED;
    }
    *File = NT_SUCCESS(Status) ? New : NULL;
    if (*File == NULL) {
        FreeFile(New);
    }
    return Status;
}

static bool HasNoRequests(void *File) {
    return ((OPEN_FILE *)File)->Requests == 0;
}

void SimCloseDevice(PFILE_OBJECT File) {
    (void)Call(File, IRP_MJ_CLEANUP);
    SimRequire(SimEventually(HasNoRequests, File, SimPatienceNs), "an IRP outlasts its file's cleanup");
    (void)Call(File, IRP_MJ_CLOSE);
    FreeFile(File);
}
