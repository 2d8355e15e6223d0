#include "binding.h"

#include "device.h"
#include "platform.h"
#include "stage.h"
#include "trace.h"

/* [control] */
static ioflow_opener IofCoreOpener(_In_ const IOF_HANDLE *Handle) {
    const IOF_OPENER *Opener = &Handle->Opener;
    bool Remote = Opener->Remote || ReadAcquire(&Handle->MarkedRemote);
    ioflow_opener Core = {IofText(Opener->Account), IofText(Opener->Address), IofText(Handle->Tag), Remote,
                          Opener->Late || (IofDriver.TrustsDiskMap && !Remote)};
    return Core;
}

static VOID IofCopySid(_Out_writes_z_(IOF_SID_CHARS) CHAR *To, _In_ ioflow_text Sid) {
    SIZE_T Length = Sid.length < IOF_SID_CHARS ? Sid.length : 0;
    RtlCopyMemory(To, Sid.bytes, Length);
    To[Length] = '\0';
}

/* [control] NULL when out of memory. */
_IRQL_requires_max_(APC_LEVEL)
static IOF_BINDING *IofBind(_Inout_ IOF_HANDLE *Handle, _Inout_ IOF_DEVICE *Device, _In_ const ioflow_header *Header) {
    IOF_BINDING *Latest = ReadPointerAcquire(&Handle->Bindings);
    for (IOF_BINDING *Binding = Latest; Binding != NULL; Binding = Binding->Earlier) {
        if (Binding->Device == Device) {
            return ioflow_handle_identify(Binding->Core, Header, IofNowNs()) ? Binding : NULL;
        }
    }
    IOF_BINDING *Binding = IofAllocate(sizeof *Binding);
    ioflow_file *File = Binding != NULL ? ioflow_file_acquire(Device->Core, Handle->FileKey) : NULL;
    ioflow_handle *Core = File != NULL ? ioflow_handle_open(Device->Core, Header, File, IofNowNs()) : NULL;
    if (Core == NULL) {
        if (File != NULL) {
            ioflow_file_release(Device->Core, File);
        }
        IofFree(Binding);
        return NULL;
    }
    Binding->Earlier = Latest;
    Binding->Device = Device;
    Binding->Core = Core;
    Binding->File = File;
    InitializeListHead(&Binding->ToGather);
    Device->Bindings++;
    InterlockedIncrement(&Device->References);
    WritePointerRelease(&Handle->Bindings, Binding);
    return Binding;
}

/* [directory] and [control]  When out of memory, the handle stays as it was. */
_IRQL_requires_max_(APC_LEVEL)
static NTSTATUS IofMoveTo(_Inout_ IOF_HANDLE *Handle, _In_opt_ const ioflow_place *Place, _In_ IOF_PLACING Placing,
                          _Inout_updates_z_(IOF_SID_CHARS) CHAR *Tag) {
    IOF_STAGE *Stage = Handle->Volume->Stage;
    IOF_DEVICE *Device = Place != NULL ? IofDeviceFind(Stage, Place) : NULL;
    if (Place != NULL && Device == NULL && Placing == IofPlaceOpenFile && Handle->Volume->Attached) {
        IofDevicesRetireUnused(Stage);
        Device = IofDeviceCreate(Handle->Volume, Place, Stage->Host.role != IOFLOW_ROLE_CLIENT);
        if (Device == NULL) {
            return STATUS_INSUFFICIENT_RESOURCES;
        }
    }
    if (Device == NULL || Device->Volume != Handle->Volume) {
        WritePointerRelease(&Handle->Binding, NULL);
        return Place == NULL ? STATUS_SUCCESS : STATUS_NOT_FOUND;
    }
    ioflow_opener Opener = IofCoreOpener(Handle);
    ioflow_header Header = ioflow_directory_header(Stage->Directory, Place, &Handle->Path, &Opener);
    IOF_BINDING *Binding = IofBind(Handle, Device, &Header);
    if (Binding == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    WritePointerRelease(&Handle->Binding, Binding);
    IofTrace(IofVerbose, "Governed", STATUS_SUCCESS, Handle->Path.opened, Header.vm);
    /* A disk is tagged whoever opened it, or the server would take a merge for the VM's own IO. */
    if (Stage->Host.role == IOFLOW_ROLE_CLIENT && (ioflow_is_vm_sid(Header.vm) || ioflow_path_is_disk(&Handle->Path))) {
        IofCopySid(Tag, Header.vm);
    }
    return STATUS_SUCCESS;
}

_Use_decl_annotations_
NTSTATUS IofBindingPlace(IOF_HANDLE *Handle, IOF_PLACING Placing, CHAR *Tag) {
    IOF_STAGE *Stage = Handle->Volume->Stage;
    BOOLEAN OnMup = Stage->Host.role == IOFLOW_ROLE_CLIENT;
    PCHAR ShareName = OnMup ? IofAllocate(IOFLOW_PLACE_NAME_LIMIT) : NULL;
    NTSTATUS Status = OnMup && ShareName == NULL ? STATUS_INSUFFICIENT_RESOURCES : STATUS_SUCCESS;

    IofLockShared(&Stage->DirectoryLock);
    LONG Generation = ReadAcquire(&Stage->Generation);
    ioflow_place Share;
    const ioflow_place *Place = NULL;
    if (!OnMup) {
        Place = ioflow_directory_locate(Stage->Directory, &Handle->Path);
    } else if (ShareName != NULL && ioflow_place_of_share(&Handle->Path, ShareName, &Share)) {
        Place = &Share;
    }
    /* Most files on a server are in no place, and their opens do not queue up for the control lock. */
    if (NT_SUCCESS(Status) && (Place != NULL || ReadPointerAcquire(&Handle->Binding) != NULL)) {
        IofLockExclusive(&Stage->ControlLock);
        Status = IofMoveTo(Handle, Place, Placing, Tag);
        IofUnlock(&Stage->ControlLock);
    }
    WriteRelease(&Handle->Generation, Generation);
    IofUnlock(&Stage->DirectoryLock);
    IofFree(ShareName);
    return Status;
}

_Use_decl_annotations_
NTSTATUS IofBindingSetTag(IOF_HANDLE *Handle, ioflow_text Sid) {
    IOF_STAGE *Stage = Handle->Volume->Stage;
    IofStageLock(Stage);
    ioflow_opener Opener = IofCoreOpener(Handle);
    BOOLEAN Trusted = ioflow_directory_trusts(Stage->Directory, &Opener);
    if (Trusted) {
        IofCopySid(Handle->Tag, Sid);
    }
    IofStageUnlock(Stage);
    return Trusted ? STATUS_SUCCESS : STATUS_ACCESS_DENIED;
}

_Use_decl_annotations_
VOID IofBindingsFree(IOF_HANDLE *Handle) {
    IOF_STAGE *Stage = Handle->Volume->Stage;
    for (IOF_BINDING *Binding = ReadPointerAcquire(&Handle->Bindings); Binding != NULL;) {
        IOF_BINDING *Earlier = Binding->Earlier;
        IOF_DEVICE *Device = Binding->Device;
        IofLockExclusive(&Stage->ControlLock);
        Device->Bindings--;
        Device->UnboundSinceNs = IofNowNs();
        ioflow_handle_close(Binding->Core, Device->UnboundSinceNs);
        ioflow_file_release(Device->Core, Binding->File);
        IofUnlock(&Stage->ControlLock);
        IofDeviceDereference(Device);
        IofFree(Binding->Tail);
        IofFree(Binding);
        Binding = Earlier;
    }
}
