/* The checks that every simulated routine makes, in the manner of Driver Verifier, and the faults that it can inject.
 */
#pragma once

#include <fltKernel.h>
#include <stdatomic.h>

#include "host.h"

#define SIM_MILLISECOND_NS 1000000ULL
#define SIM_SECOND_NS 1000000000ULL
/* The exit status of a process in which the driver broke a rule. */
#define SIM_BUG_CHECK 86

typedef struct SIM_THREAD {
    KIRQL Irql;
    bool Terminating;
    int CriticalRegions;
    int SpinLocks;
    PIRP TopLevelIrp;
    struct EPROCESS *Process; /* NULL is System. */
    uint64_t Random;
    uint64_t ClockReadNs; /* When it last read the performance counter. */
} SIM_THREAD;

/* What a driver must have given back when it unloads. */
typedef enum SIM_KIND {
    SimPoolBlock,
    SimMdl,
    SimNameInformation,
    SimObjectReference,
    SimTimer,
    SimSystemThread,
    SimHandle,
    SimResource,
    SimWorkItem,
    SimSecurityDescriptor,
    SimPort,
    SimEtwRegistration,
    SimNdisRegistration,
    SimNdisPool,
    SimOidClone,
    SimDevice,
    SimKinds
} SIM_KIND;

SIM_THREAD *SimThread(void);

_Noreturn void SimBugCheck(const char *Format, ...) __attribute__((format(printf, 1, 2)));
#define SimRequire(Condition, ...) ((Condition) ? (void)0 : SimBugCheck(__VA_ARGS__))

/* Starts each routine: checks the IRQL, and at times gives up the processor, to shake out races. */
void SimCheckIrql(KIRQL Highest, const char *Routine);
#define SIM_AT_MOST(Highest) SimCheckIrql(Highest, __func__)

/* Around a call into the driver, which must leave the thread as it found it. */
SIM_THREAD SimEnterDriver(void);
void SimLeaveDriver(SIM_THREAD Before, const char *Callback);

void SimCount(SIM_KIND Kind, long Change);
long SimCounted(SIM_KIND Kind);
void SimCheckForLeaks(void);

/* Whether this call is to fail. */
bool SimInjectsFault(void);
/* Makes the Nth call from now fail; 0 for none. Returns what was left of the last count: 0 if its fault happened. */
long SimFailCall(long Nth);
void SimFailAtRandom(unsigned PerThousand);

/* Each thread draws from the seed in a series of its own. With `Jitter`, routines yield and sleep at random. */
void SimSeed(uint64_t Seed, bool Jitter);
uint64_t SimRandom(uint64_t Below);

/* Never NULL. The simulation's own memory, which is not counted. */
void *SimAllocate(size_t Size);

/* How long the system waits for what a driver owes it before that is a bug. */
extern uint64_t SimPatienceNs;

/* Polls until the condition holds. False if it does not within the span. */
bool SimEventually(bool (*Condition)(void *), void *Context, uint64_t SpanNs);
