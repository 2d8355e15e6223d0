/* Latencies in microseconds, two bins to each doubling: 0, 1, 2, 3, 4, 6, 8, 12, 16, ... up to 50 s. */
#ifndef IOFLOW_HISTOGRAM_H
#define IOFLOW_HISTOGRAM_H

#include "basics.h"
#include "ioflow_wire.h"

/* Bins wrap; readers take differences. */
typedef struct ioflow_histogram {
    uint64_t total_ns;
    uint32_t bins[IOFLOW_HISTOGRAM_BINS];
} ioflow_histogram;

static inline void ioflow_histogram_add(ioflow_histogram *histogram, uint64_t latency_ns) {
    uint64_t leading = latency_ns / 1000;
    uint64_t bin = 0;
    while (leading >= 4) {
        leading >>= 1;
        bin += 2;
    }
    histogram->bins[ioflow_min(bin + leading, IOFLOW_HISTOGRAM_BINS - 1)]++;
    histogram->total_ns += latency_ns;
}

#endif
