/* The filter's registration, and its modules from attach to detach. */
#include <stdlib.h>

#include "stack.h"

typedef struct PAUSE {
    const SIM_ADAPTER *Adapter;
    long Number;
} PAUSE;

SIM_NDIS_DRIVER SimNdisDriver;

static SIM_ADAPTER *Adapters;

void SimCheckHeader(const NDIS_OBJECT_HEADER *Header, UCHAR Type, UCHAR Revision, USHORT Size, const char *Routine) {
    SimRequire(Header->Type == Type && Header->Revision == Revision && Header->Size >= Size, "a bad header for %s",
               Routine);
}

static bool IsAttached(const SIM_ADAPTER *Adapter) {
    SIM_MODULE_STATE State = Adapter->State;
    return State >= SimPaused && State <= SimPausing;
}

bool SimEnterModule(SIM_ADAPTER *Adapter) {
    if (!IsAttached(Adapter)) {
        return false;
    }
    Adapter->Calls++;
    bool Attached = IsAttached(Adapter);
    Adapter->Calls -= Attached ? 0 : 1;
    return Attached;
}

void SimLeaveModule(SIM_ADAPTER *Adapter) {
    Adapter->Calls--;
}

NDIS_STATUS NdisFSetAttributes(NDIS_HANDLE Filter, NDIS_HANDLE Context, NDIS_FILTER_ATTRIBUTES *Attributes) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SIM_HEADER_IS(Attributes, NDIS_OBJECT_TYPE_FILTER_ATTRIBUTES, 1, NDIS_SIZEOF_FILTER_ATTRIBUTES_REVISION_1);
    SIM_ADAPTER *Adapter = Filter;
    SimRequire(Adapter->State == SimAttaching, "attributes are set outside the attach");
    if (SimInjectsFault()) {
        return NDIS_STATUS_RESOURCES;
    }
    Adapter->Context = Context;
    return NDIS_STATUS_SUCCESS;
}

NDIS_STATUS SimAttachModule(SIM_ADAPTER *Adapter) {
    SimRequire(SimNdisDriver.Object != NULL && Adapter->State == SimDetached, "the test attaches where it cannot");
    UNICODE_STRING Name = SimUnicode(Adapter->Name);
    UNICODE_STRING FriendlyName = SimUnicode(Adapter->FriendlyName);
    NDIS_FILTER_ATTACH_PARAMETERS Parameters = {
        .BaseMiniportName = &Name, .BaseMiniportInstanceName = &FriendlyName, .MiniportMediaType = Adapter->Medium};
    Adapter->Context = NULL;
    Adapter->State = SimAttaching;
    SIM_THREAD Before = SimEnterDriver();
    NDIS_STATUS Status = SimNdisDriver.Handlers.AttachHandler(Adapter, SimNdisDriver.Context, &Parameters);
    SimLeaveDriver(Before, "FilterAttach");
    SimRequire(Status != NDIS_STATUS_SUCCESS || Adapter->Context != NULL, "a module is attached with no attributes");
    Adapter->State = Status == NDIS_STATUS_SUCCESS ? SimPaused : SimDetached;
    free(Name.Buffer);
    free(FriendlyName.Buffer);
    return Status;
}

NDIS_STATUS SimRestartModule(SIM_ADAPTER *Adapter) {
    SimRequire(Adapter->State == SimPaused, "the test restarts what is not paused");
    Adapter->State = SimRestarting;
    SIM_THREAD Before = SimEnterDriver();
    NDIS_STATUS Status = SimNdisDriver.Handlers.RestartHandler(Adapter->Context, NULL);
    SimLeaveDriver(Before, "FilterRestart");
    Adapter->State = Status == NDIS_STATUS_SUCCESS ? SimRunning : SimPaused;
    return Status;
}

static bool HasEnded(void *Context) {
    const PAUSE *Pause = Context;
    return Pause->Adapter->Pauses > Pause->Number;
}

static void WatchPause(void *Pause) {
    SimRequire(SimEventually(HasEnded, Pause, SimPatienceNs), "a pause never ends");
    free(Pause);
}

/* Harsher than NDIS, which pauses the senders first: here they go on. */
void SimPauseModule(SIM_ADAPTER *Adapter) {
    SimRequire(Adapter->State == SimRunning, "the test pauses what is not running");
    PAUSE *Pause = SimAllocate(sizeof *Pause);
    *Pause = (PAUSE){Adapter, Adapter->Pauses};
    SimDefer(WatchPause, Pause);
    long SendsEnded = Adapter->SendsEnded;
    Adapter->State = SimPausing;
    SIM_THREAD Before = SimEnterDriver();
    NDIS_STATUS Status = SimNdisDriver.Handlers.PauseHandler(Adapter->Context, NULL);
    SimLeaveDriver(Before, "FilterPause");
    Adapter->State = SimPaused;
    Adapter->Pauses++;
    SimRequire(Status == NDIS_STATUS_SUCCESS, "a pause fails or pends");
    /* A send that overlaps the pause may still be on its way back. */
    SimRequire(Adapter->Below == 0 && (Adapter->Outstanding == 0 || Adapter->SendsBegun != SendsEnded),
               "a pause ends with packets outstanding");
}

static bool HasNoCalls(void *Adapter) {
    return ((SIM_ADAPTER *)Adapter)->Calls == 0;
}

void SimDetachModule(SIM_ADAPTER *Adapter) {
    if (Adapter->State == SimRunning) {
        SimPauseModule(Adapter);
    }
    SimRequire(Adapter->State == SimPaused, "the test detaches what is not attached");
    Adapter->State = SimDetaching;
    SimRequire(SimEventually(HasNoCalls, Adapter, SimPatienceNs), "a call into a paused module never returns");
    SIM_THREAD Before = SimEnterDriver();
    SimNdisDriver.Handlers.DetachHandler(Adapter->Context);
    SimLeaveDriver(Before, "FilterDetach");
    SimRequire(Adapter->Outstanding == 0, "a detach ends with packets outstanding");
    Adapter->State = SimDetached;
}

/* An optional filter that fails to restart is taken out of the stack. */
static void Offer(SIM_ADAPTER *Adapter) {
    if (SimAttachModule(Adapter) == NDIS_STATUS_SUCCESS && SimRestartModule(Adapter) != NDIS_STATUS_SUCCESS) {
        SimDetachModule(Adapter);
    }
}

void SimAddAdapter(SIM_ADAPTER *Adapter) {
    InitializeListHead(&Adapter->Kept);
    Adapter->Next = Adapters;
    Adapters = Adapter;
    if (SimNdisDriver.Object != NULL) {
        Offer(Adapter);
    }
}

NDIS_STATUS NdisFRegisterFilterDriver(PDRIVER_OBJECT Driver, NDIS_HANDLE Context,
                                      NDIS_FILTER_DRIVER_CHARACTERISTICS *Characteristics, NDIS_HANDLE *Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SIM_HEADER_IS(Characteristics, NDIS_OBJECT_TYPE_FILTER_DRIVER_CHARACTERISTICS, 2, sizeof *Characteristics);
    SimRequire(Characteristics->MajorNdisVersion == 6 && Characteristics->MinorNdisVersion >= 30,
               "a switch extension must be of NDIS 6.30 or later");
    SimRequire(Driver->DriverUnload != NULL && SimUnicodeIs(&Characteristics->ServiceName, "ioflownet"),
               "a filter has no unload routine, or another service's name");
    if (SimInjectsFault()) {
        return NDIS_STATUS_RESOURCES;
    }
    SimNdisDriver = (SIM_NDIS_DRIVER){Driver, Context, *Characteristics};
    SimCount(SimNdisRegistration, 1);
    *Handle = &SimNdisDriver;
    for (SIM_ADAPTER *Adapter = Adapters; Adapter != NULL; Adapter = Adapter->Next) {
        Offer(Adapter);
    }
    return NDIS_STATUS_SUCCESS;
}

VOID NdisFDeregisterFilterDriver(NDIS_HANDLE Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(Handle == &SimNdisDriver && SimNdisDriver.Object != NULL, "no such NDIS registration");
    for (SIM_ADAPTER *Adapter = Adapters; Adapter != NULL; Adapter = Adapter->Next) {
        if (Adapter->State != SimDetached) {
            SimDetachModule(Adapter);
        }
    }
    SimNdisDriver.Object = NULL;
    SimCount(SimNdisRegistration, -1);
}

NDIS_STATUS NdisFNetPnPEvent(NDIS_HANDLE Filter, PNET_PNP_EVENT_NOTIFICATION Notification) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    ((SIM_ADAPTER *)Filter)->PassedEvent = true;
    return NDIS_STATUS_SUCCESS;
}

void SimNotify(SIM_ADAPTER *Adapter, int Event, LONG Value) {
    NET_PNP_EVENT_NOTIFICATION Notification = {.NetPnPEvent = {Event, &Value, sizeof Value}};
    Adapter->PassedEvent = false;
    SIM_THREAD Before = SimEnterDriver();
    (void)SimNdisDriver.Handlers.NetPnPEventHandler(Adapter->Context, &Notification);
    SimLeaveDriver(Before, "FilterNetPnPEvent");
    SimRequire(Adapter->PassedEvent, "a PnP event is not passed on");
}
