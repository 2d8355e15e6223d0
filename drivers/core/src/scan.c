#include "scan.h"

#include "holding.h"
#include "margin.h"

enum { GATHERING = 1, AWAITING_RULE, OFFERED, TAKEN, CLEARED, OVER };

/* What a scan costs a scanner besides its bytes. */
#define FIXED_COST_BYTES 4096

static ioflow_operation side_of(const ioflow_request *request) {
    return request->scan->occasion == IOFLOW_ON_OPEN ? IOFLOW_READ : IOFLOW_WRITE;
}

static ioflow_flow *flow_of(const ioflow_request *request) {
    return request->handle->flows[side_of(request)];
}

const ioflow_route *ioflow_scan_route(const ioflow_request *request) {
    return &request->handle->routes[side_of(request)];
}

bool ioflow_handle_is_routed(const ioflow_handle *handle, ioflow_operation operation) {
    return handle->routes[operation].count != 0 && !ioflow_is_passive(handle->device);
}

bool ioflow_scan_is_gathering(const ioflow_scan *scan) {
    return scan->state == GATHERING;
}

static void unlist(ioflow_device *device, ioflow_scan *scan) {
    if (scan->state == OFFERED) {
        ioflow_heap_remove(&device->offered_scans[scan->hop], &scan->offer);
    }
    ioflow_list_remove(&scan->link);
}

/* A handle's writes join their queue in the order in which they came, whichever is scanned first. */
static void queue_cleared_writes(ioflow_device *device, ioflow_handle *handle) {
    while (!ioflow_list_empty(&handle->scanned_writes)) {
        ioflow_request *first = IOFLOW_CONTAINER(handle->scanned_writes.next, ioflow_request, in_line);
        if (first->scan->state != CLEARED) {
            return;
        }
        ioflow_list_remove(&first->in_line);
        first->scan->state = OVER;
        ioflow_holding_price(device, first);
        ioflow_holding_queue(device, first);
    }
}

static void offer(ioflow_device *device, ioflow_scan *scan) {
    ioflow_flow *flow = flow_of(scan->request);
    uint64_t turn = ioflow_later(flow->scan_turn, device->scan_turn);
    flow->scan_turn = turn + scan->length + FIXED_COST_BYTES;
    scan->state = OFFERED;
    ioflow_heap_insert(&device->offered_scans[scan->hop], &scan->offer, turn);
    device->host->offer_scan(device->context, scan->hop);
}

/* The handle's later writes were judged beside this one's bytes, which will not be there. */
static void scan_neighbours_again(ioflow_device *device, const ioflow_request *write) {
    for (ioflow_link *link = write->in_line.next; link != &write->handle->scanned_writes; link = link->next) {
        ioflow_scan *scan = IOFLOW_CONTAINER(link, ioflow_request, in_line)->scan;
        const ioflow_route *route = ioflow_scan_route(scan->request);
        if (ioflow_margins_take_back(scan, write) && scan->state >= OFFERED && scan->id != 0 && route->count != 0) {
            unlist(device, scan);
            scan->passed_hops = 0;
            scan->hop = route->hops[0];
            offer(device, scan);
        }
    }
}

void ioflow_scan_withdraw(ioflow_device *device, ioflow_request *request) {
    if (request->operation == IOFLOW_WRITE && request->verdict != IOFLOW_UNSCANNED) {
        scan_neighbours_again(device, request);
    }
    unlist(device, request->scan);
    request->scan->state = OVER;
    ioflow_list_remove(&request->in_line);
    ioflow_holding_end(device, request);
    queue_cleared_writes(device, request->handle);
}

static void end(ioflow_device *device, ioflow_request *request, ioflow_verdict verdict) {
    request->verdict = verdict;
    if (verdict == IOFLOW_PASSED && request->operation == IOFLOW_WRITE) {
        request->scan->state = CLEARED;
        queue_cleared_writes(device, request->handle);
    } else {
        ioflow_scan_withdraw(device, request);
        request->state = IOFLOW_REQUEST_UNQUEUED;
        ioflow_list_insert_before(&device->unqueued, &request->in_line);
    }
}

/* 0 when it has passed them all. */
static uint8_t next_hop_of(const ioflow_request *request) {
    const ioflow_route *route = ioflow_scan_route(request);
    for (size_t i = 0; i < route->count; i++) {
        if ((request->scan->passed_hops & (1U << route->hops[i])) == 0) {
            return route->hops[i];
        }
    }
    return 0;
}

static bool awaits_rule(const ioflow_device *device, const ioflow_flow *flow) {
    return (flow->flags & IOFLOW_FLOW_RULE_MISS) != 0 && device->now_ns < flow->rule_due_ns;
}

static void advance(ioflow_device *device, ioflow_scan *scan) {
    ioflow_flow *flow = flow_of(scan->request);
    unlist(device, scan);
    scan->hop = next_hop_of(scan->request);
    if (scan->hop == 0) {
        end(device, scan->request, IOFLOW_PASSED);
    } else if (awaits_rule(device, flow)) {
        scan->state = AWAITING_RULE;
        ioflow_list_insert_before(&device->scans_awaiting_rules, &scan->link);
    } else {
        offer(device, scan);
    }
}

static void count(ioflow_request *request, ioflow_answer answer) {
    ioflow_flow *flow = flow_of(request);
    flow->counters.scans += answer != IOFLOW_ANSWER_FAILED ? 1 : 0;
    flow->counters.detections += answer == IOFLOW_ANSWER_FOUND ? 1 : 0;
    flow->counters.failed_scans += answer == IOFLOW_ANSWER_FAILED ? 1 : 0;
    flow->changed = true;
}

void ioflow_scan_give_up(ioflow_device *device, ioflow_request *request) {
    const ioflow_route *route = ioflow_scan_route(request);
    uint32_t left = 0;
    for (size_t i = 0; i < route->count; i++) {
        left |= (1U << route->hops[i]) & ~request->scan->passed_hops;
    }
    unlist(device, request->scan);
    count(request, IOFLOW_ANSWER_FAILED);
    bool denied = (left & route->strict_hops) != 0 && !ioflow_is_passive(device);
    end(device, request, denied ? IOFLOW_UNSCANNED : IOFLOW_PASSED);
}

void ioflow_scan_begin(ioflow_device *device, ioflow_request *request) {
    ioflow_scan *scan = request->scan;
    bool is_write = request->operation == IOFLOW_WRITE;
    request->state = IOFLOW_REQUEST_SCANNING;
    scan->request = request;
    scan->state = GATHERING;
    ioflow_list_initialize(&scan->link);
    if (is_write) {
        ioflow_list_insert_before(&request->handle->scanned_writes, &request->in_line);
    }
    if (scan->data == NULL || request->crowded || device->draining ||
        (is_write && !ioflow_margins_take_pending(scan))) {
        ioflow_scan_give_up(device, request);
    } else if (!is_write) {
        advance(device, scan);
    }
}

void ioflow_scan_supply(ioflow_device *device, ioflow_scan *scan, const uint8_t *before, const uint8_t *after,
                        uint32_t after_length, uint64_t now_ns) {
    ioflow_device_set_time(device, now_ns);
    if (scan->state == GATHERING && before == NULL) {
        ioflow_scan_give_up(device, scan->request);
    } else if (scan->state == GATHERING) {
        ioflow_margins_fill(scan, before, after, after_length);
        advance(device, scan);
    }
}

ioflow_scan *ioflow_scan_take(ioflow_device *device, uint8_t hop) {
    ioflow_link *waiting = &device->scans_awaiting_rules;
    for (ioflow_link *link = waiting->next; link != waiting;) {
        ioflow_scan *each = IOFLOW_CONTAINER(link, ioflow_scan, link);
        link = link->next;
        if (!awaits_rule(device, flow_of(each->request))) {
            advance(device, each);
        }
    }
    if (device->offered_scans[hop].top == NULL) {
        return NULL;
    }
    ioflow_scan *scan = IOFLOW_CONTAINER(device->offered_scans[hop].top, ioflow_scan, offer);
    device->scan_turn = ioflow_later(device->scan_turn, scan->offer.key);
    unlist(device, scan);
    scan->state = TAKEN;
    scan->id = ++device->stage->scans_taken;
    ioflow_list_insert_before(&device->taken_scans, &scan->link);
    return scan;
}

ioflow_scan *ioflow_scan_find_taken(ioflow_device *device, uint64_t id) {
    for (ioflow_link *link = device->taken_scans.next; link != &device->taken_scans; link = link->next) {
        ioflow_scan *scan = IOFLOW_CONTAINER(link, ioflow_scan, link);
        if (scan->id == id) {
            return scan;
        }
    }
    return NULL;
}

void ioflow_scan_answer(ioflow_device *device, ioflow_scan *scan, ioflow_answer answer) {
    ioflow_request *request = scan->request;
    uint32_t hop = 1U << scan->hop;
    count(request, answer);
    if (answer == IOFLOW_ANSWER_FOUND) {
        end(device, request, IOFLOW_DETECTED);
    } else if (answer == IOFLOW_ANSWER_FAILED && (ioflow_scan_route(request)->strict_hops & hop) != 0) {
        end(device, request, IOFLOW_UNSCANNED);
    } else {
        scan->passed_hops |= hop;
        advance(device, scan);
    }
}

void ioflow_scans_reroute(ioflow_handle *handle) {
    for (ioflow_link *link = handle->held.next; link != &handle->held;) {
        ioflow_request *request = IOFLOW_CONTAINER(link, ioflow_request, in_handle);
        link = link->next;
        ioflow_scan *scan = request->state == IOFLOW_REQUEST_SCANNING ? request->scan : NULL;
        bool waits = scan != NULL && (scan->state == OFFERED || scan->state == TAKEN);
        if (scan != NULL && (scan->state == AWAITING_RULE || (waits && next_hop_of(request) != scan->hop))) {
            advance(handle->device, scan);
        }
    }
}
