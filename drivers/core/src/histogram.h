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

#if defined(_MSC_VER) && !defined(__clang__)
unsigned char _BitScanReverse64(unsigned long *index, unsigned long long value);
#pragma intrinsic(_BitScanReverse64)
#endif

/* `value` is not 0. */
static inline uint32_t ioflow_highest_bit(uint64_t value) {
#if defined(_MSC_VER) && !defined(__clang__)
    unsigned long index = 0;
    _BitScanReverse64(&index, value);
    return index;
#else
    return 63U - (uint32_t)__builtin_clzll(value);
#endif
}

static inline void ioflow_histogram_add(ioflow_histogram *histogram, uint64_t latency_ns) {
    uint64_t microseconds = latency_ns / 1000;
    uint64_t doublings = ioflow_highest_bit(microseconds | 2) - 1;
    histogram->bins[ioflow_min(2 * doublings + (microseconds >> doublings), IOFLOW_HISTOGRAM_BINS - 1)]++;
    histogram->total_ns += latency_ns;
}

#endif
