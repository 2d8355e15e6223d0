/* What has a kernel handle on Linux: system threads and registry keys. Under Wine these are Wine's own. */
#include <pthread.h>
#include <stdlib.h>

#include "executive.h"

typedef struct OBJECT {
    enum { Thread = 0x4a0, ServiceKey, ParametersKey } Kind;
    pthread_t Id;
    KSTART_ROUTINE *Routine;
    PVOID Context;
} OBJECT;

static const char *ParameterName = "";
static ULONG ParameterType;
static ULONG ParameterValue;

static OBJECT *NewObject(const OBJECT_ATTRIBUTES *Attributes) {
    SimRequire(FlagOn(Attributes->Attributes, OBJ_KERNEL_HANDLE), "a handle that user mode could close");
    SimCount(SimHandle, 1);
    return SimAllocate(sizeof(OBJECT));
}

NTSTATUS ZwClose(HANDLE Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimCount(SimHandle, -1);
    free(Handle);
    return STATUS_SUCCESS;
}

static void *RunThread(void *Context) {
    const OBJECT *Object = Context;
    SIM_THREAD Before = SimEnterDriver();
    Object->Routine(Object->Context);
    SimLeaveDriver(Before, "a system thread");
    return NULL;
}

NTSTATUS PsCreateSystemThread(PHANDLE Handle, ULONG Access, OBJECT_ATTRIBUTES *Attributes, HANDLE Process,
                              PCLIENT_ID Id, KSTART_ROUTINE *Routine, PVOID Context) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    OBJECT *Object = *Handle = NewObject(Attributes);
    *Object = (OBJECT){.Kind = Thread, .Routine = Routine, .Context = Context};
    SimCount(SimSystemThread, 1);
    SimRequire(pthread_create(&Object->Id, NULL, RunThread, Object) == 0, "the simulation is out of threads");
    return STATUS_SUCCESS;
}

/* The real one does not return, and here the thread's routine must do so next. */
NTSTATUS PsTerminateSystemThread(NTSTATUS Status) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    return Status;
}

KPRIORITY KeSetPriorityThread(PKTHREAD Object, KPRIORITY Priority) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    return Priority;
}

/* A thread counts as gone only once the driver has waited for it. */
NTSTATUS ZwWaitForSingleObject(HANDLE Handle, BOOLEAN Alertable, PLARGE_INTEGER Timeout) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    const OBJECT *Object = Handle;
    SimRequire(Object->Kind == Thread && Timeout == NULL, "only a wait for a thread's end is simulated");
    pthread_join(Object->Id, NULL);
    SimCount(SimSystemThread, -1);
    return STATUS_SUCCESS;
}

void SimSetParameter(const char *Name, ULONG Type, ULONG Value) {
    ParameterName = Name;
    ParameterType = Type;
    ParameterValue = Value;
}

NTSTATUS ZwOpenKey(PHANDLE Key, ACCESS_MASK Access, OBJECT_ATTRIBUTES *Attributes) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    bool IsService = Attributes->RootDirectory == NULL;
    if (!IsService && !SimUnicodeIs(Attributes->ObjectName, "Parameters")) {
        return STATUS_OBJECT_NAME_NOT_FOUND;
    }
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    OBJECT *Object = *Key = NewObject(Attributes);
    Object->Kind = IsService ? ServiceKey : ParametersKey;
    return STATUS_SUCCESS;
}

NTSTATUS ZwQueryValueKey(HANDLE Key, PUNICODE_STRING Name, KEY_VALUE_INFORMATION_CLASS Class, PVOID Information,
                         ULONG Length, PULONG Needed) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    const ULONG Value[] = {0, ParameterType, sizeof ParameterValue, ParameterValue};
    SimRequire(Class == KeyValuePartialInformation && Length >= sizeof Value, "only a partial DWORD is simulated");
    if (((OBJECT *)Key)->Kind != ParametersKey || !SimUnicodeIs(Name, ParameterName)) {
        return STATUS_OBJECT_NAME_NOT_FOUND;
    }
    memcpy(Information, Value, sizeof Value);
    *Needed = sizeof Value;
    return STATUS_SUCCESS;
}
