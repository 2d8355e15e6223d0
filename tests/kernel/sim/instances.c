/* The filter's registration, its instances from setup to teardown, and its work items. */
#include <stdlib.h>

#include "manager.h"

typedef struct FLT_GENERIC_WORKITEM {
    PFLT_INSTANCE Instance;
    PFLT_GENERIC_WORKITEM_ROUTINE Routine;
    PVOID Context;
} FLT_GENERIC_WORKITEM;

FLT_FILTER SimFilter;

/* Tests mount, attach, detach and unload from one thread at a time. */
static PFLT_VOLUME Volumes;

FLT_RELATED_OBJECTS SimRelatedObjects(PFLT_INSTANCE Instance, SIM_FILE *File) {
    return (FLT_RELATED_OBJECTS){sizeof(FLT_RELATED_OBJECTS), &SimFilter, Instance->Volume, Instance,
                                 (PFILE_OBJECT)File,          NULL};
}

static void SetInstance(PFLT_VOLUME Volume, PFLT_INSTANCE Instance) {
    host_enter(&Volume->Monitor);
    Volume->Instance = Instance;
    host_leave(&Volume->Monitor);
}

NTSTATUS SimAttach(PFLT_VOLUME Volume) {
    SimRequire(SimFilter.Filtering && Volume->Instance == NULL, "the test attaches where it cannot");
    PFLT_INSTANCE Instance = SimAllocate(sizeof *Instance);
    Instance->Volume = Volume;
    InitializeListHead(&Instance->AwaitingPost);
    FLT_RELATED_OBJECTS Objects = SimRelatedObjects(Instance, NULL);
    SIM_THREAD Before = SimEnterDriver();
    NTSTATUS Status = SimFilter.Registration->InstanceSetupCallback(&Objects, 0, 0, Volume->Type);
    SimLeaveDriver(Before, "instance setup");
    if (NT_SUCCESS(Status)) {
        Instance->Active = true;
        SetInstance(Volume, Instance);
    } else {
        SimDeleteContexts(Instance);
        free(Instance);
    }
    return Status;
}

static bool HasNoRequests(void *Context) {
    PFLT_INSTANCE Instance = Context;
    while (SimDrainOne(Instance)) {
    }
    host_enter(&Instance->Volume->Monitor);
    bool None = Instance->Callbacks == 0 && IsListEmpty(&Instance->AwaitingPost);
    host_leave(&Instance->Volume->Monitor);
    return None;
}

static bool HasNoWorkItems(void *Context) {
    PFLT_INSTANCE Instance = Context;
    host_enter(&Instance->Volume->Monitor);
    bool None = Instance->WorkItems == 0;
    host_leave(&Instance->Volume->Monitor);
    return None;
}

static void CallTeardown(PFLT_INSTANCE_TEARDOWN_CALLBACK Callback, PFLT_INSTANCE Instance) {
    FLT_RELATED_OBJECTS Objects = SimRelatedObjects(Instance, NULL);
    SIM_THREAD Before = SimEnterDriver();
    if (Callback != NULL) {
        Callback(&Objects, 0);
    }
    SimLeaveDriver(Before, "instance teardown");
}

/* Work items may outlast the teardown's callbacks and the contexts, but not the instance. */
static void TearDown(PFLT_INSTANCE Instance) {
    host_enter(&Instance->Volume->Monitor);
    Instance->Active = false;
    Instance->TearingDown = true;
    host_leave(&Instance->Volume->Monitor);
    CallTeardown(SimFilter.Registration->InstanceTeardownStartCallback, Instance);
    SimRequire(SimEventually(HasNoRequests, Instance, SimPatienceNs), "unload with IO pending on %s",
               Instance->Volume->Name);
    CallTeardown(SimFilter.Registration->InstanceTeardownCompleteCallback, Instance);
    SimDeleteContexts(Instance);
    SimRequire(SimEventually(HasNoWorkItems, Instance, SimPatienceNs), "a work item never ends");
    SetInstance(Instance->Volume, NULL);
    free(Instance);
}

void SimDetach(PFLT_VOLUME Volume) {
    FLT_RELATED_OBJECTS Objects = SimRelatedObjects(Volume->Instance, NULL);
    if (NT_SUCCESS(SimFilter.Registration->InstanceQueryTeardownCallback(&Objects, 0))) {
        TearDown(Volume->Instance);
    }
}

void SimTearDown(PFLT_VOLUME Volume) {
    TearDown(Volume->Instance);
}

void SimMount(PFLT_VOLUME Volume) {
    InitializeListHead(&Volume->Files);
    Volume->Next = Volumes;
    Volumes = Volume;
    if (SimFilter.Filtering) {
        (VOID) SimAttach(Volume);
    }
}

NTSTATUS FltRegisterFilter(PDRIVER_OBJECT Driver, const FLT_REGISTRATION *Registration, PFLT_FILTER *Filter) {
    SimFilterRegistering(Driver);
    SIM_AT_MOST(APC_LEVEL);
    SimRequire(Registration->Size == sizeof *Registration && Registration->Version == FLT_REGISTRATION_VERSION &&
                   SimFilter.Registration == NULL,
               "a bad registration, or a second one");
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    SimFilter.Registration = Registration;
    *Filter = &SimFilter;
    return STATUS_SUCCESS;
}

NTSTATUS FltStartFiltering(PFLT_FILTER Filter) {
    SIM_AT_MOST(APC_LEVEL);
    if (SimInjectsFault()) {
        return STATUS_INVALID_PARAMETER;
    }
    Filter->Filtering = true;
    for (PFLT_VOLUME Volume = Volumes; Volume != NULL; Volume = Volume->Next) {
        (VOID) SimAttach(Volume);
    }
    return STATUS_SUCCESS;
}

VOID FltUnregisterFilter(PFLT_FILTER Filter) {
    SIM_AT_MOST(APC_LEVEL);
    SimDisconnectPorts();
    for (PFLT_VOLUME Volume = Volumes; Volume != NULL; Volume = Volume->Next) {
        if (Volume->Instance != NULL) {
            TearDown(Volume->Instance);
        }
    }
    SimRequire(SimEventually(SimContextsAreFreed, NULL, SimPatienceNs), "leaked context: the unload would hang");
    *Filter = (FLT_FILTER){0};
}

void SimUnloadFilter(void) {
    SIM_THREAD Before = SimEnterDriver();
    NTSTATUS Status = SimFilter.Registration->FilterUnloadCallback(0);
    SimLeaveDriver(Before, "the unload routine");
    SimRequire(NT_SUCCESS(Status) && SimFilter.Registration == NULL, "the filter is still registered after its unload");
    SimCheckForLeaks();
}

PFLT_GENERIC_WORKITEM FltAllocateGenericWorkItem(VOID) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    if (SimInjectsFault()) {
        return NULL;
    }
    SimCount(SimWorkItem, 1);
    return SimAllocate(sizeof(FLT_GENERIC_WORKITEM));
}

VOID FltFreeGenericWorkItem(PFLT_GENERIC_WORKITEM Item) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimCount(SimWorkItem, -1);
    free(Item);
}

static void RunWorkItem(void *Context) {
    PFLT_GENERIC_WORKITEM Item = Context;
    PFLT_INSTANCE Instance = Item->Instance;
    PFLT_VOLUME Volume = Instance->Volume;
    SIM_THREAD Before = SimEnterDriver();
    Item->Routine(Item, Instance, Item->Context);
    SimLeaveDriver(Before, "a work item");
    host_enter(&Volume->Monitor);
    Instance->WorkItems--;
    host_leave(&Volume->Monitor);
}

NTSTATUS FltQueueGenericWorkItem(PFLT_GENERIC_WORKITEM Item, PVOID Object, PFLT_GENERIC_WORKITEM_ROUTINE Routine,
                                 WORK_QUEUE_TYPE Type, PVOID Context) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    PFLT_INSTANCE Instance = Object;
    host_enter(&Instance->Volume->Monitor);
    bool Refused = Instance->TearingDown || SimInjectsFault();
    Instance->WorkItems += Refused ? 0 : 1;
    host_leave(&Instance->Volume->Monitor);
    if (Refused) {
        return STATUS_FLT_DELETING_OBJECT;
    }
    *Item = (FLT_GENERIC_WORKITEM){Instance, Routine, Context};
    SimDefer(RunWorkItem, Item);
    return STATUS_SUCCESS;
}
