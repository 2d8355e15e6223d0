/* Closed-loop VMs and a first-come, first-served device, on the rig's virtual clock. */
#ifndef IOFLOW_TESTS_WORKLOAD_H
#define IOFLOW_TESTS_WORKLOAD_H

#include "rig.h"

typedef struct workload {
    const char *vm;
    const char *path; /* NULL stands for disk.vhdx. */
    ioflow_operation operation;
    uint32_t size;
    uint32_t depth;   /* May be changed between runs. */
    uint32_t returns; /* What a read gets; 0 stands for all that it asks. */
    bool sequential;
    uint32_t outstanding;
    uint64_t issued;

    /* Over the last run. */
    double iops;
    uint64_t completed;
    uint64_t runs; /* How often its requests have followed another workload's. */
    uint64_t longest_hold_ns;
    uint64_t longest_latency_ns;
    uint64_t longest_gap_ns; /* Between two releases. */

    ioflow_handle *handle;
    ioflow_file file;
    uint64_t last_release_ns;
} workload;

/* What the device takes for 8 KB; larger requests take longer in proportion. */
extern uint64_t device_ns_per_8_kb;

workload *start(workload settings);

/* If the rig's timer ticks are a millisecond or more, the stage is run on them alone, each up to 20% off. */
void run_for(uint64_t duration_ns);

/* Drains the stage, checks that every request came back, and closes the handles. */
void stop_workloads(void);

#endif
