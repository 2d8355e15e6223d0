#include "module.h"

#include "classifier.h"
#include "mark.h"
#include "packet.h"
#include "queue.h"
#include "source.h"
#include "stage.h"
#include "switch.h"
#include "trace.h"

/* Also undoes an attach that has got part of the way. */
_Use_decl_annotations_
VOID IofDetach(NDIS_HANDLE Context) {
    IOF_MODULE *Module = Context;
    IofStageWithdrawDevice(Module);
    IofClassifierStop(Module);
    IofQueueDelete(Module);
    if (Module->Core != NULL) {
        ioflow_device_remove(Module->Core);
    }
    IofMarkStop(Module);
    IofFree((PVOID)Module->Location.bytes);
    IofFree(Module);
}

_IRQL_requires_(PASSIVE_LEVEL)
static NDIS_STATUS IofSetUp(_Inout_ IOF_MODULE *Module, _In_ const NDIS_FILTER_ATTACH_PARAMETERS *Parameters) {
    NDIS_FILTER_ATTRIBUTES Attributes = {.Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_FILTER_ATTRIBUTES,
                                                                     NDIS_FILTER_ATTRIBUTES_REVISION_1,
                                                                     NDIS_SIZEOF_FILTER_ATTRIBUTES_REVISION_1)};
    Module->HashSeed = IofMix(IofNowNs(), (ULONG_PTR)Module);
    IofSwitchDetect(Module);
    NDIS_STATUS Status = IofQueueInitialize(Module);
    if (Status == NDIS_STATUS_SUCCESS) {
        Status = IofMarkStart(Module);
    }
    if (Status == NDIS_STATUS_SUCCESS && Module->Switch == NULL) {
        Status = IofStageNameDevice(Module, Parameters->BaseMiniportName, Parameters->BaseMiniportInstanceName);
    }
    if (Status == NDIS_STATUS_SUCCESS && Module->Switch == NULL) {
        Status = IofSourceAdd(Module, 0, FALSE, "");
    }
    if (Status == NDIS_STATUS_SUCCESS) {
        Status = IofClassifierStart(Module);
    }
    return Status == NDIS_STATUS_SUCCESS ? NdisFSetAttributes(Module->Filter, Module, &Attributes) : Status;
}

_Use_decl_annotations_
NDIS_STATUS IofAttach(NDIS_HANDLE Filter, NDIS_HANDLE Context, PNDIS_FILTER_ATTACH_PARAMETERS Parameters) {
    UNREFERENCED_PARAMETER(Context);
    if (Parameters->MiniportMediaType != NdisMedium802_3) {
        return NDIS_STATUS_NOT_SUPPORTED;
    }
    IOF_MODULE *Module = IofAllocate(sizeof *Module);
    NDIS_STATUS Status = NDIS_STATUS_RESOURCES;
    if (Module != NULL) {
        Module->Filter = Filter;
        Status = IofSetUp(Module, Parameters);
        if (Status != NDIS_STATUS_SUCCESS) {
            IofDetach(Module);
        }
    }
    IofTraceStatus(Status == NDIS_STATUS_SUCCESS ? IofInformation : IofError, "Attached", Status);
    return Status;
}

/* The device comes here and not at the attach, where a switch cannot yet be asked for its name. */
_Use_decl_annotations_
NDIS_STATUS IofRestart(NDIS_HANDLE Context, PNDIS_FILTER_RESTART_PARAMETERS Parameters) {
    UNREFERENCED_PARAMETER(Parameters);
    IOF_MODULE *Module = Context;
    NDIS_STATUS Status = NDIS_STATUS_SUCCESS;
    if (Module->Core == NULL) {
        Status = Module->Switch != NULL ? IofSwitchDescribe(Module) : NDIS_STATUS_SUCCESS;
        Status = Status == NDIS_STATUS_SUCCESS ? IofStageAddDevice(Module) : Status;
    }
    IofQueueLock(Module);
    Module->Running = Status == NDIS_STATUS_SUCCESS;
    IofQueueUnlock(Module);
    IofTraceStatus(Status == NDIS_STATUS_SUCCESS ? IofVerbose : IofError, "Restarted", Status);
    return Status;
}

/* It polls: whoever ends the last packet could not also set an event, in a module that may be gone by then. */
_Use_decl_annotations_
NDIS_STATUS IofPause(NDIS_HANDLE Context, PNDIS_FILTER_PAUSE_PARAMETERS Parameters) {
    UNREFERENCED_PARAMETER(Parameters);
    IOF_MODULE *Module = Context;
    IofQueueLock(Module);
    Module->Running = FALSE;
    IofPacketsWithdraw(Module, NULL, NULL, NDIS_STATUS_PAUSED);
    IofQueueUnlock(Module);
    while (ReadAcquire(&Module->Busy) != 0) {
        LARGE_INTEGER Interval = IofRelativeTime(IOF_MILLISECOND_NS);
        (VOID) KeDelayExecutionThread(KernelMode, FALSE, &Interval);
    }
    return NDIS_STATUS_SUCCESS;
}

/* An adapter can be suspended with no pause. Its senders stop by themselves, but nothing may go down from here. */
_Use_decl_annotations_
NDIS_STATUS IofNetPnPEvent(NDIS_HANDLE Context, PNET_PNP_EVENT_NOTIFICATION Notification) {
    IOF_MODULE *Module = Context;
    if (Module->Switch != NULL && Notification->NetPnPEvent.NetEvent == NetEventSwitchActivate) {
        IofSwitchSurvey(Module);
    }
    if (Notification->NetPnPEvent.NetEvent == NetEventSetPower &&
        Notification->NetPnPEvent.BufferLength >= sizeof(LONG) &&
        *(const LONG *)Notification->NetPnPEvent.Buffer != NdisDeviceStateD0) {
        IofQueueLock(Module);
        IofPacketsWithdraw(Module, NULL, NULL, NDIS_STATUS_LOW_POWER_STATE);
        IofQueueUnlock(Module);
    }
    return NdisFNetPnPEvent(Module->Filter, Notification);
}
