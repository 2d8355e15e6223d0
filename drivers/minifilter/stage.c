#include "stage.h"

#include "device.h"
#include "platform.h"
#include "queue.h"
#include "scan.h"
#include "trace.h"

#define IOF_EVENT_WAIT_NS (500 * IOF_MILLISECOND_NS)

_IRQL_raises_(DISPATCH_LEVEL)
static void IofHostLock(_In_ void *Device) {
    IofQueueLock(Device);
}

_IRQL_requires_(DISPATCH_LEVEL)
static void IofHostUnlock(_In_ void *Device) {
    IofQueueUnlock(Device);
}

static void IofHostRaise(_In_ void *Device, _In_ ioflow_event Event) {
    IofStageRaise(((IOF_DEVICE *)Device)->Stage, Event);
}

_IRQL_requires_(DISPATCH_LEVEL)
static void IofHostOfferScan(_In_ void *Device, _In_ uint8_t Hop) {
    (VOID) KeSetEvent(&((IOF_DEVICE *)Device)->Stage->ScansWaiting[Hop], IO_NO_INCREMENT, FALSE);
}

_Use_decl_annotations_
NTSTATUS IofStageStart(IOF_STAGE *Stage, ioflow_role Role) {
    ioflow_host Host = IofKernelHost(Role);
    Host.lock_device = IofHostLock;
    Host.unlock_device = IofHostUnlock;
    Host.raise_event = IofHostRaise;
    Host.default_hop = IofText("file-system");
    Host.offer_scan = IofHostOfferScan;
    Host.keep_scan = IofScanKeep;
    Stage->Host = Host;
    Stage->Core = ioflow_stage_create(&Host);
    if (Stage->Core == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    ioflow_stage_set_attended(Stage->Core, false);
    (VOID) ExInitializeResourceLite(&Stage->DirectoryLock);
    (VOID) ExInitializeResourceLite(&Stage->ControlLock);
    InitializeListHead(&Stage->Volumes);
    InitializeListHead(&Stage->Devices);
    KeInitializeEvent(&Stage->EventsWaiting, SynchronizationEvent, FALSE);
    for (SIZE_T Hop = 0; Hop < IOFLOW_HOPS; Hop++) {
        KeInitializeEvent(&Stage->ScansWaiting[Hop], SynchronizationEvent, FALSE);
    }
    Stage->Generation = 1;
    return STATUS_SUCCESS;
}

_Use_decl_annotations_
VOID IofStageStop(IOF_STAGE *Stage) {
    if (Stage->Core != NULL) {
        ioflow_directory_free(&Stage->Host, Stage->Directory);
        ioflow_stage_destroy(Stage->Core);
        (VOID) ExDeleteResourceLite(&Stage->ControlLock);
        (VOID) ExDeleteResourceLite(&Stage->DirectoryLock);
    }
}

_Use_decl_annotations_
VOID IofStageLock(IOF_STAGE *Stage) {
    IofLockShared(&Stage->DirectoryLock);
    IofLockExclusive(&Stage->ControlLock);
}

_Use_decl_annotations_
VOID IofStageUnlock(IOF_STAGE *Stage) {
    IofUnlock(&Stage->ControlLock);
    IofUnlock(&Stage->DirectoryLock);
}

_Use_decl_annotations_
VOID IofStageSetSlave(IOF_STAGE *Stage, ULONG Process) {
    IofLockExclusive(&Stage->ControlLock);
    ioflow_stage_set_attended(Stage->Core, Process != 0);
    WriteRelease(&Stage->SlaveProcess, (LONG)Process);
    IofUnlock(&Stage->ControlLock);
}

/* Handles that are open move when they are next used. */
_IRQL_requires_max_(APC_LEVEL)
static ioflow_status IofSetDirectory(_Inout_ IOF_STAGE *Stage, _In_reads_bytes_(Length) const UCHAR *Message,
                                     _In_ SIZE_T Length) {
    ioflow_directory *Directory = NULL;
    ioflow_status Status = ioflow_directory_read(&Stage->Host, Message, Length, &Directory);
    if (Status != IOFLOW_OK) {
        return Status;
    }
    IofLockExclusive(&Stage->DirectoryLock);
    IofLockExclusive(&Stage->ControlLock);
    ioflow_directory_free(&Stage->Host, Stage->Directory);
    Stage->Directory = Directory;

    BOOLEAN Complete = IofDevicesReconcile(Stage);
    IofStageUnlock(Stage);
    return Complete ? IOFLOW_OK : IOFLOW_OUT_OF_MEMORY;
}

/* [control] The controller adds up a stage's devices, so any one of them can report the stage's own counts. */
_IRQL_requires_max_(APC_LEVEL)
static VOID IofHandOverBypasses(_Inout_ IOF_STAGE *Stage) {
    if (!IsListEmpty(&Stage->Devices)) {
        IOF_DEVICE *Device = CONTAINING_RECORD(Stage->Devices.Flink, IOF_DEVICE, InStage);
        IofQueueLock(Device);
        for (int Reason = 0; Reason < IOFLOW_BYPASS_REASONS; Reason++) {
            ioflow_count_bypass(Device->Core, (ioflow_bypass)Reason,
                                (ULONG64)InterlockedExchange64(&Stage->Bypassed[Reason], 0));
        }
        IofQueueUnlock(Device);
    }
}

_Use_decl_annotations_
SIZE_T IofStageCall(IOF_STAGE *Stage, const UCHAR *Message, SIZE_T Length, UCHAR *Reply, SIZE_T Capacity) {
    BOOLEAN IsDirectory = ioflow_is_directory_message(Message, Length);
    ioflow_status Status = IsDirectory ? IofSetDirectory(Stage, Message, Length) : IOFLOW_OK;
    if (IsDirectory) {
        IofTraceStatus(IofInformation, "Directory", Status == IOFLOW_OK ? STATUS_SUCCESS : STATUS_UNSUCCESSFUL);
    }
    IofLockExclusive(&Stage->ControlLock);
    IofDevicesRetireUnused(Stage);
    IofHandOverBypasses(Stage);
    SIZE_T ReplyLength = IsDirectory ? ioflow_write_result(Stage->Core, Status, Reply, Capacity)
                                     : ioflow_control(Stage->Core, Message, Length, Reply, Capacity, IofNowNs());
    WriteRelease(&Stage->RulesCreates, ioflow_stage_rules_creates(Stage->Core));
    IofUnlock(&Stage->ControlLock);
    return ReplyLength;
}

_Use_decl_annotations_
VOID IofStageRaise(IOF_STAGE *Stage, ioflow_event Event) {
    InterlockedOr(&Stage->Events, (LONG)Event);
    (VOID) KeSetEvent(&Stage->EventsWaiting, IO_NO_INCREMENT, FALSE);
}

_Use_decl_annotations_
ULONG IofStageAwaitEvents(IOF_STAGE *Stage) {
    LARGE_INTEGER Timeout = IofRelativeTime(IOF_EVENT_WAIT_NS);
    (VOID) KeWaitForSingleObject(&Stage->EventsWaiting, Executive, KernelMode, FALSE, &Timeout);
    ULONG Events = (ULONG)InterlockedExchange(&Stage->Events, 0);
    if (FlagOn(Events, IOFLOW_EVENT_HOLD_LIMIT)) {
        IofTraceStatus(IofWarning, "HoldLimit", STATUS_TIMEOUT);
    }
    return Events;
}

_Use_decl_annotations_
BOOLEAN IofStageExchangeScan(IOF_STAGE *Stage, const UCHAR *Message, UCHAR *Header, ioflow_handout *Handout) {
    LARGE_INTEGER Timeout = IofRelativeTime(IOF_EVENT_WAIT_NS);
    for (BOOLEAN Waited = FALSE;; Waited = TRUE) {
        IofLockExclusive(&Stage->ControlLock);
        bool Valid =
            ioflow_scan_exchange(Stage->Core, Message, IOFLOW_SCAN_MESSAGE_LENGTH, Header, Handout, IofNowNs());
        IofUnlock(&Stage->ControlLock);
        if (!Valid || !Handout->may_wait || (Waited && Handout->scan == NULL)) {
            return Valid;
        }
        if (Handout->scan != NULL) {
            /* Several offers may have set the event once, so the next connection takes a look too. */
            (VOID) KeSetEvent(&Stage->ScansWaiting[Handout->hop], IO_NO_INCREMENT, FALSE);
            return TRUE;
        }
        (VOID) KeWaitForSingleObject(&Stage->ScansWaiting[Handout->hop], Executive, KernelMode, FALSE, &Timeout);
    }
}

_Use_decl_annotations_
VOID IofStageCountBypass(IOF_STAGE *Stage, ioflow_bypass Reason) {
    InterlockedIncrement64(&Stage->Bypassed[Reason]);
}
