/* The IO path: a request from submission to completion. */
#include "backlog.h"
#include "bucket.h"
#include "fetch.h"
#include "holding.h"
#include "latency.h"
#include "scan.h"
#include "scheduler.h"
#include "turn.h"
#include "window.h"

void ioflow_file_initialize(ioflow_file *file) {
    ioflow_list_initialize(&file->ordered);
    file->held_flushes = 0;
}

static bool follows_own_scan(const ioflow_request *flush) {
    const ioflow_link *scanned = &flush->handle->scanned_writes;
    return !ioflow_list_empty(scanned) &&
           IOFLOW_CONTAINER(scanned->next, ioflow_request, in_line)->since_ns <= flush->since_ns;
}

/*
 * A file lists its unfinished writes and its held flushes as they came. A flush is free to go when no write is before
 * it, but for those of other handles that wait for a scanner.
 */
static void release_flushes(ioflow_device *device, ioflow_file *file) {
    bool past_scans = false;
    for (ioflow_link *link = file->ordered.next; link != &file->ordered && file->held_flushes != 0;) {
        ioflow_request *each = IOFLOW_CONTAINER(link, ioflow_request, in_file);
        link = link->next;
        if (each->state == IOFLOW_REQUEST_SCANNING) {
            past_scans = true;
        } else if (each->operation != IOFLOW_FLUSH) {
            return;
        } else if (!past_scans || !follows_own_scan(each)) {
            file->held_flushes--;
            ioflow_list_remove(&each->in_file);
            ioflow_list_insert_before(&device->unqueued, &each->in_line);
        }
    }
}

static void leave_file(ioflow_device *device, ioflow_request *request) {
    ioflow_file *file = request->handle->file;
    file->held_flushes -= request->operation == IOFLOW_FLUSH && !ioflow_list_empty(&request->in_file) ? 1 : 0;
    ioflow_list_remove(&request->in_file);
    release_flushes(device, file);
}

static void send_down(ioflow_device *device, ioflow_request *request, bool fast) {
    ioflow_flow *flow = request->flow;
    flow->counters.released++;
    ioflow_histogram_add(&flow->counters.held, device->now_ns - request->since_ns);
    if ((flow->flags & IOFLOW_FLOW_RULE_MISS) != 0 || flow == device->fallback_flow) {
        device->bypassed[IOFLOW_BYPASS_NO_RULE]++;
    }
    request->state = IOFLOW_REQUEST_IN_FLIGHT;
    request->since_ns = device->now_ns;
    request->outside_window =
        request->operation != IOFLOW_READ &&
        request->handle->routes[request->operation == IOFLOW_WRITE ? IOFLOW_WRITE : IOFLOW_READ].continues_below;
    request->high_priority = fast;
    request->has_target = ioflow_has_target(flow->queue);
    request->mark = ioflow_is_passive(device) ? request->mark : flow->queue->service.mark;
    ioflow_latency_note_release(device, request);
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
    ioflow_fetch_for_service(device, flow);
    ioflow_scheduler_begin_service(device, flow);
    ioflow_fetch_next(device, request);
    flow->counters.hastened += ioflow_latency_at_risk(device, flow) ? 1 : 0;
    ioflow_holding_end(device, request);
    send_down(device, request, ioflow_scheduler_is_fast(device, flow));
    ioflow_backlog_remove(device, request);
    ioflow_scheduler_end_service(device, flow->queue);
    return request;
}

/* What serve would do for a request that need not wait, without the lists and heaps. */
static void serve_at_once(ioflow_device *device, ioflow_flow *flow, ioflow_request *request) {
    request->flow = flow;
    ioflow_gates_pay(device, flow, request);
    ioflow_scheduler_pass(device, flow, request);
    flow->changed = true;
    send_down(device, request, flow->queue->service.priority >= IOFLOW_HIGH_PRIORITY);
}

/* A request that would have waited does not pay, so those that are counted are the excess over the ceiling. */
static void pass(ioflow_device *device, ioflow_flow *flow, ioflow_request *request) {
    request->flow = flow;
    ioflow_holding_price(device, request);
    bool pays = !device->bypassing && ioflow_gates_open(device, flow);
    if (pays) {
        ioflow_gates_pay(device, flow, request);
    }
    request->forced = !pays;
    if (device->bypassing) {
        device->bypassed[IOFLOW_BYPASS_SWITCH]++;
    } else if (!pays || !ioflow_window_admits(device, request)) {
        flow->counters.would_hold++;
    }
    flow->changed = true;
    send_down(device, request, false);
}

static bool submit_flush(ioflow_device *device, ioflow_request *request) {
    ioflow_file *file = request->handle->file;
    if (ioflow_list_empty(&file->ordered)) {
        return true;
    }
    request->state = IOFLOW_REQUEST_UNQUEUED;
    ioflow_list_insert_before(&file->ordered, &request->in_file);
    file->held_flushes++;
    release_flushes(device, file);
    return false;
}

static void drop(ioflow_flow *flow, ioflow_request *packet) {
    packet->state = IOFLOW_REQUEST_UNCHARGED;
    packet->verdict = IOFLOW_DROPPED;
    flow->counters.dropped++;
    flow->changed = true;
}

bool ioflow_handle_has_ceiling(const ioflow_handle *handle, ioflow_operation operation) {
    return handle->flows[operation]->gate_count != 0 && !ioflow_is_passive(handle->device);
}

void ioflow_handle_release_held(ioflow_handle *handle) {
    for (ioflow_link *link = handle->held.next; link != &handle->held; link = link->next) {
        ioflow_request *request = IOFLOW_CONTAINER(link, ioflow_request, in_handle);
        request->closing = true;
        if (request->state == IOFLOW_REQUEST_HELD) {
            ioflow_holding_make_overdue(handle->device, request);
        }
    }
}

bool ioflow_submit(ioflow_device *device, ioflow_request *request, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    request->state = IOFLOW_REQUEST_UNCHARGED;
    request->verdict = IOFLOW_PASSED;
    request->mark = (ioflow_mark){IOFLOW_NO_MARK, IOFLOW_NO_MARK};
    request->forced = false;
    request->closing = false;
    request->since_ns = device->now_ns;
    request->submitted_ns = device->now_ns;
    ioflow_list_initialize(&request->in_line);
    ioflow_list_initialize(&request->in_file);
    if (request->operation == IOFLOW_FLUSH) {
        return submit_flush(device, request);
    }
    if (request->operation == IOFLOW_WRITE) {
        ioflow_list_insert_before(&request->handle->file->ordered, &request->in_file);
    }
    if (request->scan != NULL && ioflow_scan_route(request)->count != 0 && !ioflow_is_passive(device)) {
        ioflow_holding_begin(device, request);
        ioflow_scan_begin(device, request);
        return false;
    }
    if (request->operation == IOFLOW_SCAN) {
        return true;
    }
    ioflow_flow *flow = request->handle->flows[request->operation];
    if (flow == NULL || device->draining) {
        device->bypassed[flow == NULL ? IOFLOW_BYPASS_UNNAMED_CREATE : IOFLOW_BYPASS_DRAINING]++;
        return true;
    }
    ioflow_fetch_for_submission(device, flow);
    if (ioflow_is_passive(device)) {
        pass(device, flow, request);
        return true;
    }
    if (ioflow_is_network(device) && flow->queue->service.size != 0 && flow->held >= flow->queue->service.size) {
        drop(flow, request);
        return true;
    }
    ioflow_holding_price(device, request);
    if (ioflow_scheduler_is_clear(device, flow, request) && !request->crowded &&
        ioflow_backlog_is_clear(device, flow)) {
        serve_at_once(device, flow, request);
        return true;
    }
    ioflow_holding_begin(device, request);
    ioflow_holding_queue(device, request);
    if (flow->head != request || ioflow_scheduler_choose(device) != flow) {
        return false;
    }
    serve(device, flow);
    return true;
}

static ioflow_request *first_past_hold_limit(const ioflow_device *device) {
    if (ioflow_list_empty(&device->held_by_age)) {
        return NULL;
    }
    ioflow_request *oldest = IOFLOW_CONTAINER(device->held_by_age.next, ioflow_request, by_age);
    bool at_once = device->draining || ioflow_is_passive(device);
    return at_once || device->now_ns - oldest->since_ns >= device->settings.hold_limit_ns ? oldest : NULL;
}

static ioflow_request *first_overdue(const ioflow_device *device) {
    return ioflow_list_empty(&device->overdue) ? first_past_hold_limit(device)
                                               : IOFLOW_CONTAINER(device->overdue.next, ioflow_request, by_age);
}

/* The hold limit never skips a scan: it fails it. */
static void give_up_late_scans(ioflow_device *device) {
    ioflow_request *late = NULL;
    while ((late = first_past_hold_limit(device)) != NULL && late->state == IOFLOW_REQUEST_SCANNING) {
        ioflow_scan_give_up(device, late);
    }
}

ioflow_request *ioflow_next(ioflow_device *device, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    set_stuck_requests_aside(device);
    give_up_late_scans(device);
    if (!ioflow_list_empty(&device->unqueued)) {
        ioflow_request *request = IOFLOW_CONTAINER(device->unqueued.next, ioflow_request, in_line);
        ioflow_list_remove(&request->in_line);
        request->state = IOFLOW_REQUEST_UNCHARGED;
        return request;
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
    } else if (ioflow_is_passive(device)) {
        device->bypassed[IOFLOW_BYPASS_SWITCH]++;
    } else if (ioflow_is_network(device)) {
        ioflow_holding_end(device, overdue);
        ioflow_backlog_remove(device, overdue);
        drop(overdue->flow, overdue);
        return overdue;
    } else {
        overdue->flow->counters.forced++;
        ioflow_device_raise(device, IOFLOW_EVENT_HOLD_LIMIT);
    }
    ioflow_holding_end(device, overdue);
    send_down(device, overdue, overdue->flow->queue->service.priority >= IOFLOW_HIGH_PRIORITY);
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
    wake_ns = ioflow_min(wake_ns, ioflow_scheduler_wake_time_ns(device));
    if (device->bucket_timers.top != NULL) {
        wake_ns = ioflow_min(wake_ns, device->bucket_timers.top->key);
    }
    if (device->rule_timers.top != NULL) {
        wake_ns = ioflow_min(wake_ns, device->rule_timers.top->key);
    }
    return wake_ns;
}

/* Charges for what a read has returned, and for the time that a cache hit has taken. */
static void charge_for_outcome(ioflow_device *device, ioflow_request *request, uint32_t transferred) {
    const uint32_t paid[IOFLOW_CURRENCIES] = {request->amounts[0], request->amounts[1], request->amounts[2]};
    bool is_short = request->operation == IOFLOW_READ && transferred < request->length;
    if (is_short) {
        ioflow_costs_price(&device->settings.costs, request, transferred);
    }
    bool is_hit = device->settings.turn_ns != 0 && ioflow_turn_note_completion(device, request);
    if (is_hit) {
        request->amounts[IOFLOW_DEVICE_NS] = (uint32_t)(device->now_ns - request->since_ns);
        ioflow_scheduler_refund(device, request, paid[IOFLOW_DEVICE_NS]);
    }
    for (uint32_t gate = 0; (is_short || is_hit) && !request->forced && gate < request->flow->gate_count; gate++) {
        ioflow_gate_settle(device, &request->flow->gates[gate], paid, request);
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
        charge_for_outcome(device, request, transferred);
        flow->counters.requests[request->operation]++;
        flow->counters.written_bytes += request->operation == IOFLOW_WRITE ? request->length : 0;
        ioflow_latency_note_completion(device, request);
        flow->counters.occupancy += request->amounts[IOFLOW_DEVICE_NS] * ((device->now_ns - request->since_ns) / 1000);
        for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
            flow->counters.amounts[currency] += request->amounts[currency];
        }
        ioflow_backlog_check_depth(device, flow);
    }
    if (request->operation != IOFLOW_READ) {
        leave_file(device, request);
    }
    request->state = IOFLOW_REQUEST_DONE;
}

bool ioflow_cancel(ioflow_device *device, ioflow_request *request, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    if (request->state == IOFLOW_REQUEST_HELD) {
        request->flow->counters.cancelled++;
        ioflow_holding_end(device, request);
        ioflow_backlog_remove(device, request);
    } else if (request->state == IOFLOW_REQUEST_SCANNING) {
        ioflow_scan_withdraw(device, request);
    } else if (request->state == IOFLOW_REQUEST_UNQUEUED) {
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
