/* A VM that keeps a number of 8 KB requests going. Each writes a block of its own, and then reads it back. */
#pragma once

#include "io.h"

typedef struct WORKLOAD WORKLOAD;

typedef struct WORKLOAD_COUNTS {
    unsigned long long Done;
    unsigned long long Wrong; /* Failed, or read something else than was written. */
    unsigned long long TotalNs;
} WORKLOAD_COUNTS;

/* Takes the file over. The depth is at most 128. */
WORKLOAD *WorkloadStart(SIM_FILE *File, unsigned Depth);
WORKLOAD_COUNTS WorkloadCounts(WORKLOAD *Workload);

/* Waits for its requests, closes the file and frees the workload. */
void WorkloadStop(WORKLOAD *Workload);
