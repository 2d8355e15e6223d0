#include "rate.h"

ioflow_rate ioflow_rate_of(uint64_t millitokens_per_second) {
    ioflow_rate rate = {.millitokens_per_second = millitokens_per_second};
    if (millitokens_per_second == 0) {
        return rate;
    }
    const uint64_t thousand_seconds_ns = 1000 * IOFLOW_SECOND_NS;
    rate.whole_ns = thousand_seconds_ns / millitokens_per_second;
    rate.largest_amount = IOFLOW_LONGEST_NS / (rate.whole_ns + 1);
    uint64_t remainder = thousand_seconds_ns % millitokens_per_second;
    for (int digit = 0; digit < 8; digit++) {
        remainder <<= 4;
        rate.fraction_ns = (rate.fraction_ns << 4) | (uint32_t)(remainder / millitokens_per_second);
        remainder %= millitokens_per_second;
    }
    return rate;
}

uint64_t ioflow_scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
    while ((numerator | denominator) > INT32_MAX) {
        numerator >>= 1;
        denominator >>= 1;
    }
    if (denominator == 0 || (numerator != 0 && value / denominator > IOFLOW_LONGEST_NS / numerator)) {
        return value == 0 ? 0 : IOFLOW_LONGEST_NS;
    }
    return ioflow_min(value / denominator * numerator + value % denominator * numerator / denominator,
                      IOFLOW_LONGEST_NS);
}
