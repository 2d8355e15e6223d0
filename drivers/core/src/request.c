/* The IO path: a request from submission to completion. */
#include "backlog.h"
#include "bucket.h"
#include "scheduler.h"
#include "window.h"

void ioflow_file_initialize(ioflow_file *file) {
    ioflow_list_initialize(&file->ordered);
}

/* A file lists its unfinished writes and its held flushes as they came. A flush at the front is free to go. */
static void leave_file(ioflow_device *device, ioflow_request *request) {
    ioflow_link *ordered = &request->handle->file->ordered;
    ioflow_list_remove(&request->in_file);
    while (!ioflow_list_empty(ordered)) {
        ioflow_request *first = IOFLOW_CONTAINER(ordered->next, ioflow_request, in_file);
        if (first->operation != IOFLOW_FLUSH) {
            return;
        }
        ioflow_list_remove(&first->in_file);
        ioflow_list_insert_before(&device->ready_flushes, &first->in_line);
    }
}

static void stop_holding(ioflow_device *device, ioflow_request *request) {
    ioflow_list_remove(&request->by_age);
    ioflow_list_remove(&request->in_handle);
    device->held--;
}

static void send_down(ioflow_device *device, ioflow_request *request) {
    ioflow_flow *flow = request->flow;
    stop_holding(device, request);
    flow->counters.released++;
    ioflow_histogram_add(&flow->counters.held, device->now_ns - request->since_ns);
    if ((flow->flags & IOFLOW_FLOW_RULE_MISS) != 0 || flow == device->fallback_flow) {
        device->bypassed[IOFLOW_BYPASS_NO_RULE]++;
    }
    request->state = IOFLOW_REQUEST_IN_FLIGHT;
    request->since_ns = device->now_ns;
    request->next_hop = flow->queue->next_hop;
    request->high_priority = flow->queue->service.priority >= IOFLOW_HIGH_PRIORITY;
    flow->in_flight++;
    device->in_flight++;
    request->stuck = false;
    ioflow_list_insert_before(&device->below_by_age, &request->by_age);
    ioflow_window_enter(device, request);
}

static void leave_window(ioflow_device *device, ioflow_request *request) {
    ioflow_list_remove(&request->by_age);
    ioflow_window_leave(device, request);
}

static void mark_stuck(ioflow_device *device, ioflow_request *request) {
    leave_window(device, request);
    request->stuck = true;
    request->flow->stuck++;
    ioflow_backlog_check_depth(device, request->flow);
    leave_file(device, request);
}

static uint64_t first_stuck_at_ns(const ioflow_device *device) {
    return device->host->stuck_after_ns == 0 || ioflow_list_empty(&device->below_by_age)
               ? IOFLOW_NEVER
               : IOFLOW_CONTAINER(device->below_by_age.next, ioflow_request, by_age)->since_ns +
                     device->host->stuck_after_ns;
}

static void set_stuck_requests_aside(ioflow_device *device) {
    while (first_stuck_at_ns(device) <= device->now_ns) {
        mark_stuck(device, IOFLOW_CONTAINER(device->below_by_age.next, ioflow_request, by_age));
    }
}

static ioflow_request *serve(ioflow_device *device, ioflow_flow *flow) {
    ioflow_request *request = flow->head;
    ioflow_scheduler_begin_service(device, flow);
    send_down(device, request);
    ioflow_backlog_remove(device, request);
    ioflow_scheduler_end_service(device, flow->queue);
    return request;
}

static bool submit_flush(ioflow_request *request) {
    ioflow_link *ordered = &request->handle->file->ordered;
    if (ioflow_list_empty(ordered)) {
        return true;
    }
    request->state = IOFLOW_REQUEST_FLUSH_HELD;
    ioflow_list_insert_before(ordered, &request->in_file);

    return false;
}

static void make_overdue(ioflow_device *device, ioflow_request *request) {
    ioflow_list_remove(&request->by_age);
    ioflow_list_insert_before(&device->overdue, &request->by_age);
}

static void hold(ioflow_device *device, ioflow_flow *flow, ioflow_request *request) {
    ioflow_handle *handle = request->handle;
    request->sequential = request->offset == handle->next_offset;
    request->forced = false;
    request->closing = false;
    ioflow_costs_price(&device->settings.costs, request, request->length);
    handle->next_offset = request->offset + request->length;
    request->state = IOFLOW_REQUEST_HELD;
    request->since_ns = device->now_ns;
    ioflow_list_insert_before(&device->held_by_age, &request->by_age);
    ioflow_list_insert_before(&handle->held, &request->in_handle);
    device->held++;
    ioflow_backlog_add(device, flow, request);

    if ((device->settings.flags & IOFLOW_DEVICE_REPORT_ACTIVITY) != 0) {
        ioflow_device_raise(device, IOFLOW_EVENT_ACTIVITY);
    }
    if (flow->queue->service.size != 0 && flow->queue->held > flow->queue->service.size) {
        flow->counters.past_size++;
        ioflow_device_raise(device, IOFLOW_EVENT_QUEUE_SIZE);
    }
    if (request->crowded) {
        make_overdue(device, ioflow_backlog_oldest(flow));
    }
}

bool ioflow_handle_has_ceiling(const ioflow_handle *handle, ioflow_operation operation) {
    return handle->flows[operation]->gate_count != 0;
}

void ioflow_handle_release_held(ioflow_handle *handle) {
    for (ioflow_link *link = handle->held.next; link != &handle->held; link = link->next) {
        ioflow_request *request = IOFLOW_CONTAINER(link, ioflow_request, in_handle);
        request->closing = true;
        make_overdue(handle->device, request);
    }
}

bool ioflow_submit(ioflow_device *device, ioflow_request *request, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    request->state = IOFLOW_REQUEST_UNCHARGED;
    request->next_hop = 0;
    ioflow_list_initialize(&request->in_line);
    ioflow_list_initialize(&request->in_file);
    if (request->operation == IOFLOW_FLUSH) {
        return submit_flush(request);
    }
    if (request->operation == IOFLOW_WRITE) {
        ioflow_list_insert_before(&request->handle->file->ordered, &request->in_file);
    }
    ioflow_flow *flow = request->handle->flows[request->operation];
    if (flow == NULL || device->draining) {
        device->bypassed[flow == NULL ? IOFLOW_BYPASS_UNNAMED_CREATE : IOFLOW_BYPASS_DRAINING]++;
        return true;
    }
    hold(device, flow, request);
    if (flow->head != request || ioflow_scheduler_choose(device) != flow) {
        return false;
    }
    serve(device, flow);
    return true;
}

static ioflow_request *first_overdue(const ioflow_device *device) {
    if (!ioflow_list_empty(&device->overdue)) {
        return IOFLOW_CONTAINER(device->overdue.next, ioflow_request, by_age);
    }
    if (ioflow_list_empty(&device->held_by_age)) {
        return NULL;
    }
    ioflow_request *oldest = IOFLOW_CONTAINER(device->held_by_age.next, ioflow_request, by_age);
    return device->draining || device->now_ns - oldest->since_ns >= device->settings.hold_limit_ns ? oldest : NULL;
}

ioflow_request *ioflow_next(ioflow_device *device, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    set_stuck_requests_aside(device);
    if (!ioflow_list_empty(&device->ready_flushes)) {
        ioflow_request *flush = IOFLOW_CONTAINER(device->ready_flushes.next, ioflow_request, in_line);
        ioflow_list_remove(&flush->in_line);
        flush->state = IOFLOW_REQUEST_UNCHARGED;
        return flush;
    }
    ioflow_backlog_run_timers(device);
    ioflow_flow *flow = ioflow_scheduler_choose(device);
    if (flow != NULL) {
        return serve(device, flow);
    }
    ioflow_request *overdue = first_overdue(device);
    if (overdue == NULL) {
        return NULL;
    }
    if (device->draining || overdue->closing) {
        device->bypassed[device->draining ? IOFLOW_BYPASS_DRAINING : IOFLOW_BYPASS_CLEANUP]++;
    } else {
        overdue->flow->counters.forced++;
        ioflow_device_raise(device, IOFLOW_EVENT_HOLD_LIMIT);
    }
    send_down(device, overdue);
    ioflow_backlog_force(device, overdue);
    /* Or a flow that is stuck could keep the window shut with what the hold limit releases. */
    if (overdue->flow->stuck != 0) {
        mark_stuck(device, overdue);
    }
    return overdue;
}

uint64_t ioflow_wake_time_ns(const ioflow_device *device) {
    uint64_t wake_ns = IOFLOW_NEVER;
    if (!ioflow_list_empty(&device->held_by_age)) {
        const ioflow_request *oldest = IOFLOW_CONTAINER(device->held_by_age.next, ioflow_request, by_age);
        wake_ns = oldest->since_ns + device->settings.hold_limit_ns;
    }
    wake_ns = ioflow_min(ioflow_min(wake_ns, first_stuck_at_ns(device)), ioflow_window_opens_ns(device));
    if (device->bucket_timers.top != NULL) {
        wake_ns = ioflow_min(wake_ns, device->bucket_timers.top->key);
    }
    if (device->rule_timers.top != NULL) {
        wake_ns = ioflow_min(wake_ns, device->rule_timers.top->key);
    }
    return wake_ns;
}

static void charge_for_short_read(ioflow_device *device, ioflow_request *request, uint32_t transferred) {
    const uint32_t paid[IOFLOW_CURRENCIES] = {request->amounts[0], request->amounts[1], request->amounts[2]};
    ioflow_costs_price(&device->settings.costs, request, transferred);
    for (uint32_t gate = 0; !request->forced && gate < request->flow->gate_count; gate++) {
        ioflow_gate_refund(device, &request->flow->gates[gate], paid, request);
    }
}

void ioflow_complete(ioflow_device *device, ioflow_request *request, uint32_t transferred, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    if (request->state == IOFLOW_REQUEST_IN_FLIGHT) {
        ioflow_flow *flow = request->flow;
        ioflow_histogram_add(&flow->counters.below, device->now_ns - request->since_ns);
        flow->changed = true;
        flow->in_flight--;
        device->in_flight--;
        if (request->stuck) {
            flow->stuck--;
        } else {
            leave_window(device, request);
        }
        if (request->operation == IOFLOW_READ && transferred < request->length) {
            charge_for_short_read(device, request, transferred);
        }
        flow->counters.requests[request->operation]++;
        flow->counters.occupancy += request->amounts[IOFLOW_DEVICE_NS] * ((device->now_ns - request->since_ns) / 1000);
        for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
            flow->counters.amounts[currency] += request->amounts[currency];
        }
        ioflow_backlog_check_depth(device, flow);
    }
    leave_file(device, request);
    request->state = IOFLOW_REQUEST_DONE;
}

bool ioflow_cancel(ioflow_device *device, ioflow_request *request, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    if (request->state == IOFLOW_REQUEST_HELD) {
        request->flow->counters.cancelled++;
        stop_holding(device, request);
        ioflow_backlog_remove(device, request);
    } else if (request->state == IOFLOW_REQUEST_FLUSH_HELD) {
        ioflow_list_remove(&request->in_line);
    } else {
        return false;
    }
    leave_file(device, request);
    request->state = IOFLOW_REQUEST_DONE;
    return true;
}

void ioflow_drain(ioflow_device *device) {
    device->draining = true;
}

void ioflow_count_bypass(ioflow_device *device, ioflow_bypass reason, uint64_t count) {
    device->bypassed[reason] += count;
}
