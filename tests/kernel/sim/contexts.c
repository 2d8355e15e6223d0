/* Instance and stream handle contexts. */
#include <stdlib.h>

#include "manager.h"

typedef struct CONTEXT_HEADER {
    const FLT_CONTEXT_REGISTRATION *Registration;
    atomic_long References;
} CONTEXT_HEADER;

static atomic_long Live;

static CONTEXT_HEADER *HeaderOf(PFLT_CONTEXT Context) {
    return (CONTEXT_HEADER *)Context - 1;
}

NTSTATUS FltAllocateContext(PFLT_FILTER Filter, FLT_CONTEXT_TYPE Type, SIZE_T Size, POOL_TYPE Pool,
                            PFLT_CONTEXT *Context) {
    SIM_AT_MOST(APC_LEVEL);
    const FLT_CONTEXT_REGISTRATION *Registration = Filter->Registration->ContextRegistration;
    for (; Registration->ContextType != Type || Registration->Size != Size; Registration++) {
        SimRequire(Registration->ContextType != FLT_CONTEXT_END, "a context of a type and size that is not registered");
    }
    SimRequire(Pool == NonPagedPoolNx, "only nonpaged contexts are simulated");
    *Context = NULL;
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    CONTEXT_HEADER *Header = SimAllocate(sizeof *Header + Size);
    *Header = (CONTEXT_HEADER){Registration, 1};
    *Context = memset(Header + 1, 0xcd, Size);
    atomic_fetch_add_explicit(&Live, 1, memory_order_relaxed);
    return STATUS_SUCCESS;
}

VOID FltReferenceContext(PFLT_CONTEXT Context) {
    SimRequire(atomic_fetch_add_explicit(&HeaderOf(Context)->References, 1, memory_order_relaxed) > 0,
               "a reference on a context that is being freed");
}

static void FreeContext(void *Context) {
    CONTEXT_HEADER *Header = HeaderOf(Context);
    SIM_THREAD Before = SimEnterDriver();
    SimThread()->Irql = APC_LEVEL;
    Header->Registration->ContextCleanupCallback(Context, Header->Registration->ContextType);
    SimRequire(SimThread()->Irql == APC_LEVEL, "wrong IRQL after a context's cleanup");
    SimThread()->Irql = Before.Irql;
    SimLeaveDriver(Before, "a context's cleanup");
    free(Header);
    atomic_fetch_sub_explicit(&Live, 1, memory_order_release);
}

VOID FltReleaseContext(PFLT_CONTEXT Context) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    long Before = atomic_fetch_sub(&HeaderOf(Context)->References, 1);
    SimRequire(Before > 0, "a context is released too often");
    if (Before == 1 && SimThread()->Irql == DISPATCH_LEVEL) {
        SimDefer(FreeContext, Context);
    } else if (Before == 1) {
        FreeContext(Context);
    }
}

bool SimContextsAreFreed(void *Unused) {
    return atomic_load(&Live) == 0;
}

static NTSTATUS Set(PFLT_INSTANCE Instance, PFLT_CONTEXT *Slot, FLT_SET_CONTEXT_OPERATION Operation, PFLT_CONTEXT New,
                    PFLT_CONTEXT *Old) {
    SimRequire(Operation == FLT_SET_CONTEXT_KEEP_IF_EXISTS, "replacing a context is not simulated");
    host_enter(&Instance->Volume->Monitor);
    NTSTATUS Status = Instance->TearingDown || SimInjectsFault() ? STATUS_FLT_DELETING_OBJECT
                      : *Slot != NULL                            ? STATUS_FLT_CONTEXT_ALREADY_DEFINED
                                                                 : STATUS_SUCCESS;
    if (Old != NULL && (*Old = Status == STATUS_FLT_CONTEXT_ALREADY_DEFINED ? *Slot : NULL) != NULL) {
        FltReferenceContext(*Old);
    }
    if (NT_SUCCESS(Status)) {
        FltReferenceContext(New);
        *Slot = New;
    }
    host_leave(&Instance->Volume->Monitor);
    return Status;
}

static NTSTATUS Get(PFLT_INSTANCE Instance, const PFLT_CONTEXT *Slot, PFLT_CONTEXT *Context) {
    host_enter(&Instance->Volume->Monitor);
    if ((*Context = *Slot) != NULL) {
        FltReferenceContext(*Context);
    }
    host_leave(&Instance->Volume->Monitor);
    return *Context != NULL ? STATUS_SUCCESS : STATUS_NOT_FOUND;
}

NTSTATUS FltSetInstanceContext(PFLT_INSTANCE Instance, FLT_SET_CONTEXT_OPERATION Operation, PFLT_CONTEXT New,
                               PFLT_CONTEXT *Old) {
    SIM_AT_MOST(APC_LEVEL);
    return Set(Instance, &Instance->Context, Operation, New, Old);
}

NTSTATUS FltGetInstanceContext(PFLT_INSTANCE Instance, PFLT_CONTEXT *Context) {
    SIM_AT_MOST(APC_LEVEL);
    return Get(Instance, &Instance->Context, Context);
}

NTSTATUS FltSetStreamHandleContext(PFLT_INSTANCE Instance, PFILE_OBJECT File, FLT_SET_CONTEXT_OPERATION Operation,
                                   PFLT_CONTEXT New, PFLT_CONTEXT *Old) {
    SIM_AT_MOST(APC_LEVEL);
    SimRequire(File->FsContext != NULL, "a context on a file that is not open");
    return Set(Instance, &((SIM_FILE *)File)->Context, Operation, New, Old);
}

NTSTATUS FltGetStreamHandleContext(PFLT_INSTANCE Instance, PFILE_OBJECT File, PFLT_CONTEXT *Context) {
    SIM_AT_MOST(APC_LEVEL);
    return Get(Instance, &((SIM_FILE *)File)->Context, Context);
}

/* The caller is in the volume's monitor, which this leaves for a moment. */
static bool Delete(PFLT_VOLUME Volume, PFLT_CONTEXT *Slot) {
    PFLT_CONTEXT Context = *Slot;
    *Slot = NULL;
    if (Context != NULL) {
        host_leave(&Volume->Monitor);
        FltReleaseContext(Context);
        host_enter(&Volume->Monitor);
    }
    return Context != NULL;
}

void SimDeleteFileContext(SIM_FILE *File) {
    host_enter(&File->Volume->Monitor);
    Delete(File->Volume, &File->Context);
    host_leave(&File->Volume->Monitor);
}

void SimDeleteContexts(PFLT_INSTANCE Instance) {
    PFLT_VOLUME Volume = Instance->Volume;
    host_enter(&Volume->Monitor);
    Delete(Volume, &Instance->Context);
    for (PLIST_ENTRY Link = Volume->Files.Flink; Link != &Volume->Files;) {
        Link =
            Delete(Volume, &CONTAINING_RECORD(Link, SIM_FILE, InVolume)->Context) ? Volume->Files.Flink : Link->Flink;
    }
    host_leave(&Volume->Monitor);
}
