#include "cost.h"

#include "basics.h"

#define WHOLE_WEIGHT 1024U

/* Enough to order requests until the controller sends the device's table. */
void ioflow_costs_set_default(ioflow_costs *costs) {
    costs->normalization = 8192;
    costs->point_count = 1;
    costs->points[0] = (ioflow_cost_point){8192, {50000, 50000, 50000, 50000}};
}

/* Flat below the first point, linear between points, and proportional past the last. */
static uint64_t device_time_ns(const ioflow_costs *costs, uint32_t size, size_t cost_class) {
    const ioflow_cost_point *above = costs->points;
    const ioflow_cost_point *last = &costs->points[costs->point_count - 1];
    if (size > last->size) {
        return (uint64_t)last->device_ns[cost_class] * size / last->size;
    }
    while (above->size < size) {
        above++;
    }
    if (above == costs->points || above->size == size) {
        return above->device_ns[cost_class];
    }
    const ioflow_cost_point *below = above - 1;
    return ((uint64_t)below->device_ns[cost_class] * (above->size - size) +
            (uint64_t)above->device_ns[cost_class] * (size - below->size)) /
           (above->size - below->size);
}

static size_t class_of(const ioflow_request *request) {
    return (request->operation == IOFLOW_READ ? 0U : 1U) + (request->sequential ? 2U : 0U);
}

void ioflow_costs_price(const ioflow_costs *costs, ioflow_request *request, uint32_t size) {
    uint64_t time_ns = device_time_ns(costs, size, class_of(request)) + (request->starts_run ? costs->run_start_ns : 0);
    request->amounts[IOFLOW_NORMALIZED_IOS] =
        costs->normalization == 0 || size <= costs->normalization ? 1 : (size - 1) / costs->normalization + 1;
    request->amounts[IOFLOW_BYTES] = size;
    request->amounts[IOFLOW_DEVICE_NS] = (uint32_t)ioflow_min(time_ns, UINT32_MAX);
}

void ioflow_costs_weigh(const ioflow_costs *costs, const ioflow_request *request, ioflow_cost_weights weights) {
    uint64_t size = ioflow_max(request->amounts[IOFLOW_BYTES], costs->points[0].size);
    size_t point = 0;
    while (point + 1 < costs->point_count && costs->points[point + 1].size <= size) {
        point++;
    }
    uint64_t from = costs->points[point].size;
    if (point + 1 == costs->point_count) {
        weights[point][class_of(request)] += WHOLE_WEIGHT * size / from;
        return;
    }
    uint64_t above = WHOLE_WEIGHT * (size - from) / (costs->points[point + 1].size - from);
    weights[point][class_of(request)] += WHOLE_WEIGHT - above;
    weights[point + 1][class_of(request)] += above;
}
