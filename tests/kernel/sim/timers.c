/* The clock, and timers whose callbacks run at DISPATCH_LEVEL on a thread of their own. */
#include <stdlib.h>

#include "executive.h"

typedef struct EX_TIMER {
    LIST_ENTRY Link;
    EXT_CALLBACK *Callback;
    PVOID Context;
    uint64_t DueNs;
} EX_TIMER;

static host_monitor Monitor;
static LIST_ENTRY Timers = {&Timers, &Timers};
static const EX_TIMER *Firing;
static bool Started;
static atomic_bool Stopped;
static atomic_ullong OffsetNs;

uint64_t SimNowNs(void) {
    return atomic_load_explicit(&OffsetNs, memory_order_relaxed) +
           (atomic_load_explicit(&Stopped, memory_order_relaxed) ? 0 : host_now_ns());
}

void SimStopClock(void) {
    OffsetNs = SimNowNs();
    Stopped = true;
}

void SimAdvanceClock(uint64_t SpanNs) {
    host_enter(&Monitor);
    OffsetNs += SpanNs;
    host_wake_all(&Monitor);
    host_leave(&Monitor);
}

static EX_TIMER *Earliest(void) {
    EX_TIMER *First = NULL;
    for (PLIST_ENTRY Link = Timers.Flink; Link != &Timers; Link = Link->Flink) {
        EX_TIMER *Timer = CONTAINING_RECORD(Link, EX_TIMER, Link);
        First = Timer->DueNs < (First != NULL ? First->DueNs : HOST_FOREVER) ? Timer : First;
    }
    return First;
}

static void RunTimers(void *Unused) {
    SimThread()->Irql = DISPATCH_LEVEL;
    host_enter(&Monitor);
    for (;;) {
        EX_TIMER *Timer = Earliest();
        uint64_t NowNs = SimNowNs();
        if (Timer == NULL || Timer->DueNs > NowNs) {
            host_wait(&Monitor, Timer != NULL && !Stopped ? Timer->DueNs - NowNs : HOST_FOREVER);
            continue;
        }
        Timer->DueNs = HOST_FOREVER;
        Firing = Timer;
        host_leave(&Monitor);
        SIM_THREAD Before = SimEnterDriver();
        Timer->Callback(Timer, Timer->Context);
        SimLeaveDriver(Before, "a timer's callback");
        host_enter(&Monitor);
        Firing = NULL;
        host_wake_all(&Monitor);
    }
}

PEX_TIMER ExAllocateTimer(EXT_CALLBACK *Callback, PVOID Context, ULONG Attributes) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(Attributes == EX_TIMER_HIGH_RESOLUTION, "only high-resolution timers are simulated");
    if (SimInjectsFault()) {
        return NULL;
    }
    EX_TIMER *Timer = SimAllocate(sizeof *Timer);
    *Timer = (EX_TIMER){.Callback = Callback, .Context = Context, .DueNs = HOST_FOREVER};
    SimCount(SimTimer, 1);
    host_enter(&Monitor);
    InsertTailList(&Timers, &Timer->Link);
    if (!Started) {
        Started = true;
        host_start_thread(RunTimers, NULL);
    }
    host_leave(&Monitor);
    return Timer;
}

BOOLEAN ExSetTimer(PEX_TIMER Timer, LONGLONG DueTime, LONGLONG Period, PEXT_SET_PARAMETERS Parameters) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(DueTime < 0 && Period == 0, "a high-resolution timer with an absolute due time, or with a period");
    host_enter(&Monitor);
    BOOLEAN WasSet = Timer->DueNs != HOST_FOREVER;
    /*
     * A test may move a stopped clock while the driver works out this span, and then not move it again. So the span
     * counts from the driver's reading, and the least one, which is for what is overdue, needs no time.
     */
    uint64_t SpanNs = Stopped && DueTime == -1 ? 0 : (uint64_t)-DueTime * 100;
    Timer->DueNs = (Stopped ? SimThread()->ClockReadNs : SimNowNs()) + SpanNs;
    host_wake_all(&Monitor);
    host_leave(&Monitor);
    return WasSet;
}

BOOLEAN ExDeleteTimer(PEX_TIMER Timer, BOOLEAN Cancel, BOOLEAN Wait, PEXT_DELETE_PARAMETERS Parameters) {
    SIM_AT_MOST(APC_LEVEL);
    SimRequire(Cancel && Wait, "deleting a timer whose callback could still run");
    host_enter(&Monitor);
    BOOLEAN WasSet = Timer->DueNs != HOST_FOREVER;
    (VOID) RemoveEntryList(&Timer->Link);
    while (Firing == Timer) {
        host_wait(&Monitor, HOST_FOREVER);
    }
    host_leave(&Monitor);
    SimCount(SimTimer, -1);
    free(Timer);
    return WasSet;
}

/* The usual frequency of a machine with Hyper-V. */
LARGE_INTEGER KeQueryPerformanceCounter(PLARGE_INTEGER Frequency) {
    Frequency->QuadPart = 10000000;
    uint64_t NowNs = SimThread()->ClockReadNs = SimNowNs();
    return (LARGE_INTEGER){(LONGLONG)(NowNs / 100)};
}
