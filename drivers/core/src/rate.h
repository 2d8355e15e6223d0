/* Turns tokens into time at a given rate, in 64-bit integers and without a division per request. */
#ifndef IOFLOW_RATE_H
#define IOFLOW_RATE_H

#include "basics.h"

/* Rates travel as thousandths of a token per second, so that a slice of a small budget is exact. */
#define IOFLOW_RATE_LIMIT (UINT64_C(1) << 60)

/* No amount takes longer than this (13 days), so sums of a few cannot overflow. */
#define IOFLOW_LONGEST_NS (UINT64_C(1) << 50)

/* All zeros is "no rate": every amount takes no time. */
typedef struct ioflow_rate {
    uint64_t millitokens_per_second;
    uint64_t whole_ns;
    uint64_t largest_amount;
    uint32_t fraction_ns; /* In units of 2^-32. */
} ioflow_rate;

ioflow_rate ioflow_rate_of(uint64_t millitokens_per_second);

static inline uint64_t ioflow_rate_time_ns(const ioflow_rate *rate, uint32_t amount) {
    if (rate->whole_ns != 0 && amount > rate->largest_amount) {
        return IOFLOW_LONGEST_NS;
    }
    return amount * rate->whole_ns + (((uint64_t)amount * rate->fraction_ns) >> 32);
}

/* value * numerator / denominator, to 31 bits of the ratio, and at most IOFLOW_LONGEST_NS. */
uint64_t ioflow_scale(uint64_t value, uint64_t numerator, uint64_t denominator);

#endif
