/* What a request costs in each currency (IOFlow, section 3.2, "Storage request peculiarities"). */
#ifndef IOFLOW_COST_H
#define IOFLOW_COST_H

#include "ioflow_wire.h"

/* Random read, random write, sequential read, sequential write. */
#define IOFLOW_COST_CLASSES 4

typedef struct ioflow_cost_point {
    uint32_t size;
    uint32_t device_ns[IOFLOW_COST_CLASSES];
} ioflow_cost_point;

typedef struct ioflow_costs {
    uint32_t normalization; /* 0 counts requests. */
    uint32_t point_count;
    ioflow_cost_point points[IOFLOW_COST_POINTS]; /* By rising size. */
    uint32_t run_start_ns; /* On top, for the second request of a sequential run: the other spindles seek too. */
} ioflow_costs;

/* How much of each cost in the table some requests have used, in 1024ths. */
typedef uint64_t ioflow_cost_weights[IOFLOW_COST_POINTS][IOFLOW_COST_CLASSES];

void ioflow_costs_set_default(ioflow_costs *costs);
void ioflow_costs_price(const ioflow_costs *costs, ioflow_request *request, uint32_t size);
void ioflow_costs_weigh(const ioflow_costs *costs, const ioflow_request *request, ioflow_cost_weights weights);

#endif
