/* IRQL, resources and events on Linux. Under Wine these are Wine's own. */
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verifier.h"

/* An event or a semaphore. Each has its own word, so that it orders only the threads that use it. */
typedef struct SIGNAL {
    atomic_int Count;
    enum { Notification = 0x5160, Synchronization, Semaphore } Kind;
} SIGNAL;

typedef struct RESOURCE {
    pthread_rwlock_t *Lock;
} RESOURCE;

KIRQL KeGetCurrentIrql(VOID) {
    return SimThread()->Irql;
}

PKTHREAD KeGetCurrentThread(VOID) {
    return (PKTHREAD)SimThread();
}

VOID KeEnterCriticalRegion(VOID) {
    SIM_AT_MOST(APC_LEVEL);
    SimThread()->CriticalRegions++;
}

VOID KeLeaveCriticalRegion(VOID) {
    SIM_AT_MOST(APC_LEVEL);
    SimRequire(--SimThread()->CriticalRegions >= 0, "leaving a critical region that was not entered");
}

BOOLEAN KeAreAllApcsDisabled(VOID) {
    return SimThread()->Irql >= APC_LEVEL;
}

NTSTATUS ExInitializeResourceLite(PERESOURCE Resource) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    ((RESOURCE *)Resource)->Lock = SimAllocate(sizeof(pthread_rwlock_t));
    pthread_rwlock_init(((RESOURCE *)Resource)->Lock, NULL);
    SimCount(SimResource, 1);
    return STATUS_SUCCESS;
}

NTSTATUS ExDeleteResourceLite(PERESOURCE Resource) {
    SIM_AT_MOST(APC_LEVEL);
    pthread_rwlock_destroy(((RESOURCE *)Resource)->Lock);
    free(((RESOURCE *)Resource)->Lock);
    SimCount(SimResource, -1);
    return STATUS_SUCCESS;
}

/* Stricter than the real one, which a thread may take again. */
static BOOLEAN Acquire(int (*Lock)(pthread_rwlock_t *), PERESOURCE Resource, BOOLEAN Wait) {
    SimRequire(Wait && SimThread()->CriticalRegions > 0, "a resource is taken outside a critical region");
    SimRequire(Lock(((RESOURCE *)Resource)->Lock) == 0, "a resource is taken twice");
    return TRUE;
}

BOOLEAN ExAcquireResourceSharedLite(PERESOURCE Resource, BOOLEAN Wait) {
    SIM_AT_MOST(APC_LEVEL);
    return Acquire(pthread_rwlock_rdlock, Resource, Wait);
}

BOOLEAN ExAcquireResourceExclusiveLite(PERESOURCE Resource, BOOLEAN Wait) {
    SIM_AT_MOST(APC_LEVEL);
    return Acquire(pthread_rwlock_wrlock, Resource, Wait);
}

VOID ExReleaseResourceLite(PERESOURCE Resource) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    pthread_rwlock_unlock(((RESOURCE *)Resource)->Lock);
}

VOID KeInitializeEvent(KEVENT *Event, EVENT_TYPE Type, BOOLEAN State) {
    *(SIGNAL *)Event = (SIGNAL){State, Type == NotificationEvent ? Notification : Synchronization};
}

VOID KeInitializeSemaphore(KSEMAPHORE *Object, LONG Count, LONG Limit) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    *(SIGNAL *)Object = (SIGNAL){Count, Semaphore};
}

static void Wake(SIGNAL *Signal, int Threads) {
    syscall(SYS_futex, &Signal->Count, FUTEX_WAKE_PRIVATE, Threads);
}

LONG KeSetEvent(KEVENT *Event, KPRIORITY Increment, BOOLEAN Wait) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIGNAL *Signal = (SIGNAL *)Event;
    SimRequire(Signal->Kind == Notification || Signal->Kind == Synchronization, "setting what is no event");
    LONG Before = atomic_exchange(&Signal->Count, 1);
    Wake(Signal, MAXLONG);
    return Before;
}

LONG KeReleaseSemaphore(KSEMAPHORE *Object, KPRIORITY Increment, LONG Adjustment, BOOLEAN Wait) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIGNAL *Signal = (SIGNAL *)Object;
    SimRequire(Signal->Kind == Semaphore && Adjustment > 0, "a bad release of a semaphore");
    LONG Before = atomic_fetch_add(&Signal->Count, Adjustment);
    Wake(Signal, Adjustment);
    return Before;
}

static uint64_t SpanOf(const LARGE_INTEGER *Time) {
    SimRequire(Time->QuadPart < 0, "only relative times are simulated");
    return (uint64_t)-Time->QuadPart * 100;
}

NTSTATUS KeWaitForSingleObject(PVOID Object, KWAIT_REASON Reason, KPROCESSOR_MODE Mode, BOOLEAN Alertable,
                               PLARGE_INTEGER Timeout) {
    SIM_AT_MOST(APC_LEVEL);
    SIGNAL *Signal = Object;
    SimRequire(Signal->Kind >= Notification && Signal->Kind <= Semaphore, "waiting for what is not initialized");
    uint64_t DeadlineNs = Timeout != NULL ? host_now_ns() + SpanOf(Timeout) : HOST_FOREVER;
    for (;;) {
        int Count = atomic_load(&Signal->Count);
        if (Count > 0 &&
            (Signal->Kind == Notification || atomic_compare_exchange_strong(&Signal->Count, &Count, Count - 1))) {
            return STATUS_SUCCESS;
        }
        if (Count == 0 && host_now_ns() >= DeadlineNs) {
            return STATUS_TIMEOUT;
        }
        const struct timespec Deadline = {(time_t)(DeadlineNs / SIM_SECOND_NS), (long)(DeadlineNs % SIM_SECOND_NS)};
        syscall(SYS_futex, &Signal->Count, FUTEX_WAIT_BITSET_PRIVATE, 0, Timeout != NULL ? &Deadline : NULL, NULL,
                FUTEX_BITSET_MATCH_ANY);
    }
}

NTSTATUS KeDelayExecutionThread(KPROCESSOR_MODE Mode, BOOLEAN Alertable, PLARGE_INTEGER Interval) {
    SIM_AT_MOST(APC_LEVEL);
    host_sleep(SpanOf(Interval));
    return STATUS_SUCCESS;
}
