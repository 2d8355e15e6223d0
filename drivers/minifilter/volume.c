#include "volume.h"

#include "device.h"
#include "path.h"
#include "platform.h"
#include "stage.h"
#include "trace.h"

_Use_decl_annotations_
IOF_STAGE *IofStageOf(PCFLT_RELATED_OBJECTS FltObjects) {
    return FltObjects->Instance == ReadPointerAcquire(&IofDriver.MupInstance) ? &IofDriver.Client : &IofDriver.Local;
}

/* On a cluster this also attaches to the NTFS volume under a CSV. No place is on that one, so nothing is paid twice. */
static IOF_STAGE *IofStageFor(_In_ FLT_FILESYSTEM_TYPE FileSystem) {
    if (FileSystem == FLT_FSTYPE_MUP) {
        return &IofDriver.Client;
    }
    BOOLEAN Local = FileSystem == FLT_FSTYPE_NTFS || FileSystem == FLT_FSTYPE_REFS || FileSystem == FLT_FSTYPE_CSVFS;
    return Local ? &IofDriver.Local : NULL;
}

_Use_decl_annotations_
NTSTATUS FLTAPI IofVolumeSetup(PCFLT_RELATED_OBJECTS FltObjects, FLT_INSTANCE_SETUP_FLAGS Flags, DEVICE_TYPE DeviceType,
                               FLT_FILESYSTEM_TYPE FileSystem) {
    UNREFERENCED_PARAMETER(Flags);
    UNREFERENCED_PARAMETER(DeviceType);
    IOF_STAGE *Stage = IofStageFor(FileSystem);
    BOOLEAN IsMup = Stage == &IofDriver.Client;
    if (Stage == NULL || Stage->Core == NULL || (IsMup && ReadPointerAcquire(&IofDriver.MupInstance) != NULL)) {
        return STATUS_FLT_DO_NOT_ATTACH;
    }
    IOF_VOLUME *Volume = NULL;
    NTSTATUS Status = FltAllocateContext(FltObjects->Filter, FLT_INSTANCE_CONTEXT, sizeof *Volume, NonPagedPoolNx,
                                         (PFLT_CONTEXT *)&Volume);
    if (!NT_SUCCESS(Status)) {
        IofTraceStatus(IofError, "Attached", Status);
        return Status;
    }
    RtlZeroMemory(Volume, sizeof *Volume);
    Volume->Stage = Stage;
    Volume->Instance = FltObjects->Instance;
    Status = IsMup ? STATUS_SUCCESS : IofPathOfVolume(Stage, FltObjects->Volume, &Volume->Name);
    if (NT_SUCCESS(Status)) {
        Status = FltSetInstanceContext(FltObjects->Instance, FLT_SET_CONTEXT_KEEP_IF_EXISTS, Volume, NULL);
    }
    if (NT_SUCCESS(Status)) {
        if (IsMup) {
            WritePointerRelease(&IofDriver.MupInstance, FltObjects->Instance);
        }
        IofStageLock(Stage);
        Volume->Attached = TRUE;
        /* A dismounted volume of this name may linger, for as long as it has open files. The newest is the one. */
        InsertHeadList(&Stage->Volumes, &Volume->InStage);
        (VOID) IofDevicesReconcile(Stage);
        IofStageUnlock(Stage);
    }
    IofTrace(NT_SUCCESS(Status) ? IofInformation : IofError, "Attached", Status, Volume->Name.opened, IofText(""));
    FltReleaseContext(Volume);
    return Status;
}

/*
 * Retires the devices of the instance's volume or, with no instance, of any one; that hands what they hold to the
 * release threads. Then it waits for those to send it down. Returns FALSE if there was no such volume.
 */
_IRQL_requires_(PASSIVE_LEVEL)
static BOOLEAN IofLeave(_Inout_ IOF_STAGE *Stage, _In_opt_ PFLT_INSTANCE Instance) {
    IOF_VOLUME *Volume = NULL;
    IofStageLock(Stage);
    for (PLIST_ENTRY Link = Stage->Volumes.Flink; Volume == NULL && Link != &Stage->Volumes; Link = Link->Flink) {
        IOF_VOLUME *Each = CONTAINING_RECORD(Link, IOF_VOLUME, InStage);
        Volume = Instance == NULL || Each->Instance == Instance ? Each : NULL;
    }
    if (Volume != NULL) {
        FltReferenceContext(Volume);
        Volume->Attached = FALSE;
        (VOID) RemoveEntryList(&Volume->InStage);
        (VOID) IofDevicesReconcile(Stage);
    }
    IofStageUnlock(Stage);
    if (Volume == NULL) {
        return FALSE;
    }
    IofTrace(IofInformation, "Detaching", STATUS_SUCCESS, Volume->Name.opened, IofText(""));
    for (ULONG64 StartNs = IofNowNs(); IofPauseWhile(&Volume->Pended, StartNs);) {
    }
    FltReleaseContext(Volume);
    return TRUE;
}

_Use_decl_annotations_
VOID IofVolumesLeave(IOF_STAGE *Stage) {
    while (Stage->Core != NULL && IofLeave(Stage, NULL)) {
    }
}

_Use_decl_annotations_
NTSTATUS FLTAPI IofVolumeQueryTeardown(PCFLT_RELATED_OBJECTS FltObjects, FLT_INSTANCE_QUERY_TEARDOWN_FLAGS Flags) {
    UNREFERENCED_PARAMETER(Flags);
    (VOID) IofLeave(IofStageOf(FltObjects), FltObjects->Instance);
    return STATUS_SUCCESS;
}

/* A dismount comes with no warning. */
_Use_decl_annotations_
VOID FLTAPI IofVolumeTeardownStart(PCFLT_RELATED_OBJECTS FltObjects, FLT_INSTANCE_TEARDOWN_FLAGS Reason) {
    UNREFERENCED_PARAMETER(Reason);
    (VOID) IofLeave(IofStageOf(FltObjects), FltObjects->Instance);
}

_Use_decl_annotations_
VOID FLTAPI IofVolumeTeardownComplete(PCFLT_RELATED_OBJECTS FltObjects, FLT_INSTANCE_TEARDOWN_FLAGS Reason) {
    UNREFERENCED_PARAMETER(Reason);
    if (IofStageOf(FltObjects) == &IofDriver.Client) {
        WritePointerRelease(&IofDriver.MupInstance, NULL);
    }
}

_Use_decl_annotations_
VOID FLTAPI IofVolumeCleanup(PFLT_CONTEXT Context, FLT_CONTEXT_TYPE ContextType) {
    UNREFERENCED_PARAMETER(ContextType);
    IOF_VOLUME *Volume = Context;
    IofPathFree(&Volume->Name);
}
