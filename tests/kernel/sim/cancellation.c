/* Cancel-safe queues and cancellable waits, with the races that the real ones have. */
#include "manager.h"

typedef struct QUEUE {
    PFLT_CALLBACK_DATA_QUEUE_INSERT_IO Insert;
    PFLT_CALLBACK_DATA_QUEUE_REMOVE_IO Remove;
    PFLT_CALLBACK_DATA_QUEUE_PEEK_NEXT_IO Peek;
    PFLT_CALLBACK_DATA_QUEUE_ACQUIRE Acquire;
    PFLT_CALLBACK_DATA_QUEUE_RELEASE Release;
    PFLT_CALLBACK_DATA_QUEUE_COMPLETE_CANCELED_IO Cancelled;
    PFLT_INSTANCE Instance;
    bool Disabled;
} QUEUE;

_Static_assert(sizeof(QUEUE) <= sizeof(FLT_CALLBACK_DATA_QUEUE), "it fits the driver's memory");

NTSTATUS FltCbdqInitialize(PFLT_INSTANCE Instance, PFLT_CALLBACK_DATA_QUEUE Queue,
                           PFLT_CALLBACK_DATA_QUEUE_INSERT_IO Insert, PFLT_CALLBACK_DATA_QUEUE_REMOVE_IO Remove,
                           PFLT_CALLBACK_DATA_QUEUE_PEEK_NEXT_IO Peek, PFLT_CALLBACK_DATA_QUEUE_ACQUIRE Acquire,
                           PFLT_CALLBACK_DATA_QUEUE_RELEASE Release,
                           PFLT_CALLBACK_DATA_QUEUE_COMPLETE_CANCELED_IO Cancelled) {
    *(QUEUE *)Queue = (QUEUE){Insert, Remove, Peek, Acquire, Release, Cancelled, Instance, false};
    return SimInjectsFault() ? STATUS_INSUFFICIENT_RESOURCES : STATUS_SUCCESS;
}

static KIRQL Acquire(PFLT_CALLBACK_DATA_QUEUE Queue) {
    KIRQL Irql = 0;
    ((QUEUE *)Queue)->Acquire(Queue, &Irql);
    return Irql;
}

VOID FltCbdqDisable(PFLT_CALLBACK_DATA_QUEUE Queue) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    KIRQL Irql = Acquire(Queue);
    ((QUEUE *)Queue)->Disabled = true;
    ((QUEUE *)Queue)->Release(Queue, Irql);
}

/* Whoever clears the cancel routine owns the request. */
static bool Claim(SIM_IO *Io) {
    return atomic_exchange(&Io->Cancellable, NULL) != NULL;
}

static void RemoveAndRelease(PFLT_CALLBACK_DATA_QUEUE Queue, SIM_IO *Io, KIRQL Irql) {
    ((QUEUE *)Queue)->Remove(Queue, &Io->Driver.Data);
    Io->Queued = false;
    ((QUEUE *)Queue)->Release(Queue, Irql);
}

NTSTATUS FltCbdqInsertIo(PFLT_CALLBACK_DATA_QUEUE Queue, PFLT_CALLBACK_DATA Data,
                         PFLT_CALLBACK_DATA_QUEUE_IO_CONTEXT Context, PVOID InsertContext) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    const QUEUE *Own = (QUEUE *)Queue;
    SIM_IO *Io = SimIoOf(Data, __func__);
    SimRequire(!Io->Request.FastIo && Io->Instance == Own->Instance, "only the instance's own IRPs can be queued");
    KIRQL Irql = Acquire(Queue);
    NTSTATUS Status = Own->Disabled ? STATUS_FLT_CBDQ_DISABLED : Own->Insert(Queue, Data, InsertContext);
    if (NT_SUCCESS(Status)) {
        Io->Queued = true;
        Io->Cancellable = Queue;
    }
    if (NT_SUCCESS(Status) && Io->Cancelled && Claim(Io)) {
        RemoveAndRelease(Queue, Io, Irql);
        Own->Cancelled(Queue, Data);
    } else {
        Own->Release(Queue, Irql);
    }
    SIM_AT_MOST(DISPATCH_LEVEL);
    return Status;
}

PFLT_CALLBACK_DATA FltCbdqRemoveNextIo(PFLT_CALLBACK_DATA_QUEUE Queue, PVOID PeekContext) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    const QUEUE *Own = (QUEUE *)Queue;
    KIRQL Irql = Acquire(Queue);
    for (PFLT_CALLBACK_DATA Data = NULL; (Data = Own->Peek(Queue, Data, PeekContext)) != NULL;) {
        SIM_IO *Io = SimIoOf(Data, __func__);
        SimRequire(Io->Queued, "a queue offers a request that is not in it");
        if (Claim(Io)) {
            RemoveAndRelease(Queue, Io, Irql);
            return Data;
        }
    }
    Own->Release(Queue, Irql);
    return NULL;
}

void SimCancel(SIM_IO *Io) {
    Io->Cancelled = true;
    PFLT_CALLBACK_DATA_QUEUE Queue = atomic_exchange(&Io->Cancellable, NULL);
    if (Queue == NULL) {
        return;
    }
    /* The instance outlives a callback that completes its last request. */
    PFLT_INSTANCE Instance = Io->Instance;
    PFLT_VOLUME Volume = Instance->Volume;
    host_enter(&Volume->Monitor);
    Instance->Callbacks++;
    host_leave(&Volume->Monitor);
    KIRQL Original = SimThread()->Irql;
    SimThread()->Irql = SimRandom(2) == 0 ? DISPATCH_LEVEL : Original;
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_THREAD Before = SimEnterDriver();
    RemoveAndRelease(Queue, Io, Acquire(Queue));
    SIM_AT_MOST(DISPATCH_LEVEL);
    ((QUEUE *)Queue)->Cancelled(Queue, &Io->Driver.Data);
    SimLeaveDriver(Before, "a cancel routine");
    SimThread()->Irql = Original;
    host_enter(&Volume->Monitor);
    Instance->Callbacks--;
    host_leave(&Volume->Monitor);
}

NTSTATUS FltCancellableWaitForSingleObject(PVOID Object, PLARGE_INTEGER Timeout, PFLT_CALLBACK_DATA Data) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SIM_IO *Io = SimIoOf(Data, __func__);
    SimRequire(Io->Request.Synchronous && Timeout == NULL, "the issuer of an asynchronous request is made to wait");
    Io->Waiting = true;
    LARGE_INTEGER Slice = {-20000};
    while (!Io->Cancelled && !SimThread()->Terminating) {
        if (KeWaitForSingleObject(Object, Executive, KernelMode, FALSE, &Slice) == STATUS_SUCCESS) {
            return STATUS_SUCCESS;
        }
    }
    return Io->Cancelled ? STATUS_CANCELLED : STATUS_THREAD_IS_TERMINATING;
}
