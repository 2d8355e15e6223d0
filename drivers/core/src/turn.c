#include "turn.h"

#include "bucket.h"

#define NEAR_REQUESTS 4
/* With fewer in flight, a random flow would leave spindles idle while others wait for it. */
#define DEEP_REQUESTS 16
/* No request that reaches the medium takes less than this part of its device time. */
#define CACHE_HIT_DIVISOR 4

bool ioflow_turn_is_near(const ioflow_device *device, const ioflow_request *request, uint64_t offset) {
    uint64_t reach = device->settings.turn_ns != 0 ? (uint64_t)NEAR_REQUESTS * request->length : 0;
    return request->offset - offset + reach <= 2 * reach;
}

bool ioflow_turn_is_used(const ioflow_device *device) {
    const ioflow_turn *turn = &device->turn;
    const ioflow_flow *flow = turn->flow;
    if (device->now_ns >= turn->ends_by_ns || device->settings.turn_ns == 0) {
        return false;
    }
    if (flow->head == NULL) {
        return flow->in_flight - flow->stuck >= (turn->sequential ? 1 : DEEP_REQUESTS);
    }
    return turn->sequential && flow->head->sequential &&
           (flow->state == IOFLOW_FLOW_READY || flow->state == IOFLOW_FLOW_AT_DEPTH_LIMIT);
}

static void reprice(ioflow_device *device, ioflow_flow *flow) {
    ioflow_turn *turn = &device->turn;
    ioflow_request *request = flow->head;
    const uint32_t paid[IOFLOW_CURRENCIES] = {request->amounts[0], request->amounts[1], request->amounts[2]};
    request->sequential =
        turn->file == (uintptr_t)request->handle->file && ioflow_turn_is_near(device, request, turn->next_offset);
    turn->run_length = request->sequential ? turn->run_length + 1 : 1;
    turn->file = (uintptr_t)request->handle->file;
    turn->next_offset = request->offset + request->length;
    request->starts_run = turn->run_length == 2;
    ioflow_costs_price(&device->settings.costs, request, request->length);
    for (uint32_t gate = 0; gate < flow->gate_count; gate++) {
        ioflow_gate_settle(device, &flow->gates[gate], paid, request);
    }
}

void ioflow_turn_note_service(ioflow_device *device, ioflow_flow *flow) {
    ioflow_turn *turn = &device->turn;
    if (turn->flow == NULL) {
        turn->flow = flow;
        turn->sequential = flow->head->sequential;
        turn->flowing = false;
        turn->ahead = device->in_flight - flow->in_flight;
        turn->used_ns = 0;
        turn->ends_by_ns = device->now_ns + 4 * device->settings.turn_ns;
    }
    reprice(device, flow);
    if (turn->flow == flow) {
        /* So a stream that keeps the device less than two thirds busy runs out of time. */
        uint64_t cost_ns = flow->head->amounts[IOFLOW_DEVICE_NS];
        turn->used_ns += cost_ns;
        turn->ends_by_ns += cost_ns + cost_ns / 2;
    }
}

bool ioflow_turn_note_completion(ioflow_device *device, const ioflow_request *request) {
    ioflow_turn *turn = &device->turn;
    if (turn->flow != request->flow) {
        turn->ahead -= turn->ahead > 0 ? 1 : 0;
    } else if (turn->sequential && !turn->flowing && turn->ahead == 0) {
        turn->flowing = true;
        turn->ends_by_ns = device->now_ns + device->settings.turn_ns / 2 + turn->used_ns + turn->used_ns / 2;
    }
    uint64_t own_ns = request->amounts[IOFLOW_DEVICE_NS];
    own_ns -= request->starts_run ? ioflow_min(own_ns, device->settings.costs.run_start_ns) : 0;
    if (device->now_ns - request->since_ns < own_ns / CACHE_HIT_DIVISOR) {
        device->work.cache_hits++;
        return true;
    }
    device->work.run_starts += request->starts_run ? 1 : 0;
    ioflow_costs_weigh(&device->settings.costs, request, device->work.weights);
    return false;
}
