#include "backlog.h"

#include "bucket.h"
#include "scheduler.h"

static size_t line_of(const ioflow_request *request) {
    return request->operation == IOFLOW_READ ? 0 : 1;
}

static ioflow_request *first_in_line(const ioflow_flow *flow, size_t line) {
    return ioflow_list_empty(&flow->lines[line]) ? NULL
                                                 : IOFLOW_CONTAINER(flow->lines[line].next, ioflow_request, in_line);
}

/* Reads and writes take turns by device time. A line earns nothing while it is empty. */
static ioflow_request *choose_head(ioflow_flow *flow) {
    uint64_t *turns = flow->line_turns;
    size_t line = ioflow_distance(turns[0], turns[1]) < 0 ? 1 : 0;
    if (ioflow_list_empty(&flow->lines[line])) {
        line = 1 - line;
        turns[1 - line] = turns[line];
    }
    ioflow_request *head = first_in_line(flow, line);
    if (head != NULL) {
        turns[line] += head->amounts[IOFLOW_DEVICE_NS];
    }
    return head;
}

void ioflow_backlog_book_wait(const ioflow_device *device, ioflow_flow *flow) {
    uint64_t waited_ns = device->now_ns - flow->state_since_ns;
    if (flow->state == IOFLOW_FLOW_AT_GATE) {
        flow->gates[flow->next_gate].waited_ns += waited_ns;
    } else if (flow->state == IOFLOW_FLOW_READY || flow->state == IOFLOW_FLOW_AT_DEPTH_LIMIT) {
        flow->counters.window_wait_ns += waited_ns;
    }
    flow->state_since_ns = device->now_ns;
}

static void stop_waiting(ioflow_device *device, ioflow_flow *flow) {
    ioflow_backlog_book_wait(device, flow);
    if (flow->state == IOFLOW_FLOW_AWAITING_RULE) {
        ioflow_heap_remove(&device->rule_timers, &flow->waiting);
    } else if (flow->state == IOFLOW_FLOW_AT_GATE) {
        ioflow_gate_leave(device, &flow->gates[flow->next_gate], flow);
    } else if (flow->state == IOFLOW_FLOW_READY) {
        ioflow_scheduler_remove(device, flow);
    }
    flow->state = IOFLOW_FLOW_IDLE;
}

/* A flow with requests that are stuck takes up the window with one more at a time. */
static bool is_at_depth_limit(const ioflow_device *device, const ioflow_flow *flow) {
    const ioflow_device_settings *settings = &device->settings;
    return (settings->flow_depth != 0 && flow->in_flight >= settings->flow_depth) ||
           (settings->window_ns != 0 && flow->stuck != 0 && flow->in_flight > flow->stuck);
}

/*
 * The head pays each gate as it passes, and need not find them all open at once; so a flow under two shared
 * buckets cannot starve, and a waiter is woken once per request.
 */
static void advance(ioflow_device *device, ioflow_flow *flow) {
    flow->state_since_ns = device->now_ns;
    if (flow->head == NULL) {
        flow->head = choose_head(flow);
        flow->next_gate = 0;
        if (flow->head == NULL) {
            return;
        }
    }
    if ((flow->flags & IOFLOW_FLOW_RULE_MISS) != 0 && device->now_ns < flow->rule_due_ns) {
        flow->state = IOFLOW_FLOW_AWAITING_RULE;
        ioflow_heap_insert(&device->rule_timers, &flow->waiting, flow->rule_due_ns);
        return;
    }
    for (; flow->next_gate < flow->gate_count; flow->next_gate++) {
        ioflow_gate *gate = &flow->gates[flow->next_gate];
        if (!ioflow_bucket_open(device, gate->bucket)) {
            flow->state = IOFLOW_FLOW_AT_GATE;
            ioflow_gate_join(device, gate, flow);
            return;
        }
        ioflow_gate_pay(device, gate, flow->head);
    }
    if (is_at_depth_limit(device, flow)) {
        flow->state = IOFLOW_FLOW_AT_DEPTH_LIMIT;
        return;
    }
    flow->state = IOFLOW_FLOW_READY;
    ioflow_scheduler_add(device, flow);
}

bool ioflow_backlog_is_clear(const ioflow_device *device, const ioflow_flow *flow) {
    return flow->queue->held == 0 && (flow->flags & IOFLOW_FLOW_RULE_MISS) == 0 && !is_at_depth_limit(device, flow) &&
           ioflow_gates_open(device, flow);
}

void ioflow_backlog_add(ioflow_device *device, ioflow_flow *flow, ioflow_request *request) {
    request->flow = flow;
    ioflow_list_insert_before(&flow->lines[line_of(request)], &request->in_line);
    flow->held++;
    flow->queue->held++;
    flow->changed = true;
    if (flow->state == IOFLOW_FLOW_IDLE) {
        advance(device, flow);
    }
}

void ioflow_backlog_remove(ioflow_device *device, ioflow_request *request) {
    ioflow_flow *flow = request->flow;
    ioflow_list_remove(&request->in_line);
    flow->held--;
    flow->queue->held--;
    flow->changed = true;
    if (flow->head == request) {
        stop_waiting(device, flow);
        flow->head = NULL;
        advance(device, flow);
    }
}

void ioflow_backlog_force(ioflow_device *device, ioflow_request *request) {
    ioflow_flow *flow = request->flow;
    for (uint32_t gate = flow->head == request ? flow->next_gate : 0; gate < flow->gate_count; gate++) {
        ioflow_gate_owe(device, &flow->gates[gate], request);
    }
    request->forced = true;
    ioflow_backlog_remove(device, request);
}

ioflow_request *ioflow_backlog_oldest(const ioflow_flow *flow) {
    ioflow_request *read = first_in_line(flow, 0);
    ioflow_request *write = first_in_line(flow, 1);
    return read == NULL || (write != NULL && write->since_ns < read->since_ns) ? write : read;
}

void ioflow_backlog_run_timers(ioflow_device *device) {
    while (ioflow_heap_due(&device->rule_timers, device->now_ns)) {
        ioflow_flow *flow = IOFLOW_CONTAINER(device->rule_timers.top, ioflow_flow, waiting);
        stop_waiting(device, flow);
        advance(device, flow);
    }
    while (ioflow_heap_due(&device->bucket_timers, device->now_ns)) {
        ioflow_bucket *bucket = IOFLOW_CONTAINER(device->bucket_timers.top, ioflow_bucket, timer);
        ioflow_flow *flow = IOFLOW_CONTAINER(bucket->waiters.top, ioflow_flow, waiting);
        stop_waiting(device, flow);
        ioflow_gate_pay(device, &flow->gates[flow->next_gate++], flow->head);
        advance(device, flow);
    }
}

void ioflow_backlog_check_depth(ioflow_device *device, ioflow_flow *flow) {
    if (flow->state == IOFLOW_FLOW_AT_DEPTH_LIMIT) {
        stop_waiting(device, flow);
        advance(device, flow);
    }
}
