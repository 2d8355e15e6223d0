#include "verifier.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(sizeof(SIM_THREAD) <= HOST_THREAD_BYTES, "a thread's state fits its memory");

/* Relaxed throughout: the verifier must not order the driver's threads, or the race detector would see less. */
static atomic_long Counts[SimKinds];
static atomic_long CallsUntilFault;
static atomic_uint FaultsPerThousand;
static atomic_ullong NextSeries = 1;
static atomic_bool Jitters;

uint64_t SimPatienceNs = 30 * SIM_SECOND_NS;

SIM_THREAD *SimThread(void) {
    return host_thread_memory();
}

void SimBugCheck(const char *Format, ...) {
    char Line[512] = "bug check: ";
    size_t Start = strlen(Line);
    va_list Arguments;
    va_start(Arguments, Format);
    (void)vsnprintf(Line + Start, sizeof Line - Start, Format, Arguments);
    va_end(Arguments);
    host_report(Line);
    host_exit(SIM_BUG_CHECK);
}

void SimSeed(uint64_t Seed, bool Jitter) {
    atomic_store_explicit(&NextSeries, Seed << 20 | 1, memory_order_relaxed);
    atomic_store_explicit(&Jitters, Jitter, memory_order_relaxed);
    SimThread()->Random = 0;
}

uint64_t SimRandom(uint64_t Below) {
    SIM_THREAD *Thread = SimThread();
    if (Thread->Random == 0) {
        Thread->Random = atomic_fetch_add_explicit(&NextSeries, 1, memory_order_relaxed) * 0x9e3779b97f4a7c15ULL;
    }
    Thread->Random = Thread->Random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (Thread->Random >> 24) % Below;
}

void SimCheckIrql(KIRQL Highest, const char *Routine) {
    const SIM_THREAD *Thread = SimThread();
    SimRequire(Thread->Irql <= Highest, "wrong IRQL: %s at %d, above %d", Routine, Thread->Irql, Highest);
    if (atomic_load_explicit(&Jitters, memory_order_relaxed) && Thread->SpinLocks == 0 && SimRandom(16) == 0) {
        host_sleep(SimRandom(2) * SimRandom(200000));
    }
}

SIM_THREAD SimEnterDriver(void) {
    return *SimThread();
}

void SimLeaveDriver(SIM_THREAD Before, const char *Callback) {
    const SIM_THREAD *Now = SimThread();
    SimRequire(Now->Irql == Before.Irql, "wrong IRQL: %s came at %d and left at %d", Callback, Before.Irql, Now->Irql);
    SimRequire(Now->SpinLocks == Before.SpinLocks && Now->CriticalRegions == Before.CriticalRegions,
               "%s returned with a lock or a critical region", Callback);
}

void SimCount(SIM_KIND Kind, long Change) {
    atomic_fetch_add_explicit(&Counts[Kind], Change, memory_order_relaxed);
}

long SimCounted(SIM_KIND Kind) {
    return atomic_load(&Counts[Kind]);
}

void SimCheckForLeaks(void) {
    static const char *const Names[SimKinds] = {"pool block",
                                                "MDL",
                                                "file name",
                                                "object reference",
                                                "timer",
                                                "thread",
                                                "handle",
                                                "resource",
                                                "work item",
                                                "security descriptor",
                                                "port",
                                                "ETW registration",
                                                "NDIS registration",
                                                "NDIS pool",
                                                "OID clone",
                                                "device"};
    for (size_t Kind = 0; Kind < SimKinds; Kind++) {
        long Left = SimCounted((SIM_KIND)Kind);
        SimRequire(Left == 0, "leaked %s: %ld left at unload", Names[Kind], Left);
    }
}

bool SimInjectsFault(void) {
    long Left = atomic_load_explicit(&CallsUntilFault, memory_order_relaxed);
    while (Left > 0 && !atomic_compare_exchange_weak_explicit(&CallsUntilFault, &Left, Left - 1, memory_order_relaxed,
                                                              memory_order_relaxed)) {
    }
    unsigned Rate = atomic_load_explicit(&FaultsPerThousand, memory_order_relaxed);
    return Left == 1 || (Rate != 0 && SimRandom(1000) < Rate);
}

long SimFailCall(long Nth) {
    return atomic_exchange_explicit(&CallsUntilFault, Nth, memory_order_relaxed);
}

void SimFailAtRandom(unsigned PerThousand) {
    atomic_store_explicit(&FaultsPerThousand, PerThousand, memory_order_relaxed);
}

void *SimAllocate(size_t Size) {
    void *Memory = calloc(1, Size);
    SimRequire(Memory != NULL, "the simulation is out of memory");
    return Memory;
}

bool SimEventually(bool (*Condition)(void *), void *Context, uint64_t SpanNs) {
    for (uint64_t DeadlineNs = host_now_ns() + SpanNs; !Condition(Context); host_sleep(200000)) {
        if (host_now_ns() > DeadlineNs) {
            return false;
        }
    }
    return true;
}
