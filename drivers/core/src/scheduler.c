#include "scheduler.h"

#include "latency.h"
#include "turn.h"
#include "window.h"

/* A queue that comes back from idle may claim this much of its floor at once... */
#define FLOOR_CREDIT_NS (10 * IOFLOW_MILLISECOND_NS)
/* ...or what it was owed when it went idle, up to this. */
#define FLOOR_LAG_KEPT_NS (50 * IOFLOW_MILLISECOND_NS)
/* A floor this far behind stops high priority from filling the device. */
#define FLOOR_STARVED_NS (20 * IOFLOW_MILLISECOND_NS)
/* Floors further behind than this cannot all be met. Their clock then slips, which shrinks them in proportion. */
#define FLOOR_LAG_LIMIT_NS (100 * IOFLOW_MILLISECOND_NS)
/* A shallow queue is empty whenever its VM waits for a processor. It keeps its claim to this much, and four requests.
 */
#define WEIGHT_CREDIT_NS (20 * IOFLOW_MILLISECOND_NS)
#define WEIGHT_CREDIT_REQUESTS 4
/* A floor falls behind by this many turns in the ordinary course. */
#define FLOOR_LAG_TURNS 10
/* A spell ends after this many turns of device time, or when it has met the floor for this many. */
#define SPELL_TURNS 2
#define SPELL_FLOOR_TURNS 6

static uint64_t floor_clock_ns(const ioflow_device *device) {
    return device->now_ns - device->floor_slip_ns;
}

static bool has_floor(const ioflow_queue *queue) {
    return queue->service.floor.millitokens_per_second != 0;
}

static void enter(ioflow_device *device, ioflow_queue *queue) {
    uint8_t priority = queue->service.priority;
    if (has_floor(queue)) {
        ioflow_heap_insert(&device->by_floor, &queue->by_floor, queue->by_floor.key);
    }
    ioflow_heap_insert(&device->by_weight[priority], &queue->by_weight, queue->by_weight.key);
    device->ready_priorities |= 1U << priority;
}

static void leave(ioflow_device *device, ioflow_queue *queue) {
    uint8_t priority = queue->service.priority;
    ioflow_heap_remove(&device->by_floor, &queue->by_floor);
    ioflow_heap_remove(&device->by_weight[priority], &queue->by_weight);
    if (device->by_weight[priority].top == NULL) {
        device->ready_priorities &= ~(1U << priority);
    }
}

static void note_idle(const ioflow_device *device, ioflow_queue *queue) {
    int64_t lag_ns = ioflow_distance(queue->by_floor.key, floor_clock_ns(device));
    queue->floor_lag_ns = lag_ns > 0 ? ioflow_min((uint64_t)lag_ns, FLOOR_LAG_KEPT_NS) : 0;
}

/* For a queue that comes back from idle. */
static void catch_up(const ioflow_device *device, ioflow_queue *queue) {
    uint64_t credit_ns = ioflow_max(queue->floor_lag_ns, FLOOR_CREDIT_NS) + FLOOR_LAG_TURNS * device->settings.turn_ns;
    queue->by_floor.key = ioflow_later(queue->by_floor.key, floor_clock_ns(device) - credit_ns);

    /* A key more than its last request ahead of the clock is one that the clock has lapped. */
    uint64_t clock = device->weight_clocks[queue->service.priority];
    uint64_t requests = WEIGHT_CREDIT_REQUESTS + WEIGHT_CREDIT_NS / ioflow_max(queue->last_device_ns, 10000);
    uint64_t earliest = clock - requests * queue->last_step;
    if (queue->by_weight.key - earliest > (requests + 1) * queue->last_step) {
        queue->by_weight.key = earliest;
    }
}

void ioflow_scheduler_add(ioflow_device *device, ioflow_flow *flow) {
    ioflow_queue *queue = flow->queue;
    bool first = queue->ready_flows.top == NULL;
    flow->turn = ioflow_later(flow->turn, queue->flow_turn);
    ioflow_heap_insert(&queue->ready_flows, &flow->waiting, flow->turn);
    ioflow_latency_watch(device, flow);
    if (first && !queue->being_served) {
        catch_up(device, queue);
        enter(device, queue);
    }
}

void ioflow_scheduler_remove(ioflow_device *device, ioflow_flow *flow) {
    ioflow_queue *queue = flow->queue;
    ioflow_heap_remove(&queue->ready_flows, &flow->waiting);
    ioflow_heap_remove(&device->by_risk, &flow->by_risk);
    if (queue->ready_flows.top == NULL && !queue->being_served) {
        leave(device, queue);
        note_idle(device, queue);
    }
}

static ioflow_queue *first_by_priority(const ioflow_device *device) {
    size_t priority = IOFLOW_PRIORITIES - 1;
    while ((device->ready_priorities & (1U << priority)) == 0) {
        priority--;
    }
    return IOFLOW_CONTAINER(device->by_weight[priority].top, ioflow_queue, by_weight);
}

/* The fast lane has a second window of its own, so it never waits here for anyone else's request to finish. */
static bool fast_lane_has_room(const ioflow_device *device) {
    uint64_t lag_ns = FLOOR_STARVED_NS + FLOOR_LAG_TURNS * device->settings.turn_ns;
    bool floor_starved = ioflow_heap_due(&device->by_floor, floor_clock_ns(device) - lag_ns);
    return device->high_in_flight_ns == 0 || (!floor_starved && device->high_in_flight_ns < device->settings.window_ns);
}

static ioflow_flow *first_flow(const ioflow_queue *queue) {
    return IOFLOW_CONTAINER(queue->ready_flows.top, ioflow_flow, waiting);
}

/* Who is next when no floor is behind; or NULL. */
static ioflow_flow *first_beyond_floors(const ioflow_device *device) {
    if (ioflow_heap_due(&device->by_risk, device->now_ns) || ioflow_latency_squeezes(device)) {
        return ioflow_latency_first(device);
    }
    return first_flow(first_by_priority(device));
}

bool ioflow_scheduler_is_fast(const ioflow_device *device, const ioflow_flow *flow) {
    return flow->queue->service.priority >= IOFLOW_HIGH_PRIORITY || ioflow_latency_at_risk(device, flow);
}

static bool floor_is_due(const ioflow_device *device, const ioflow_queue *queue) {
    return has_floor(queue) && ioflow_distance(queue->by_floor.key, floor_clock_ns(device)) >= 0;
}

/* With turns, floors are served in spells. A mix that varies is what lets the controller tell costs apart. */
static bool spell_goes_on(const ioflow_device *device, const ioflow_queue *queue) {
    const ioflow_spell *spell = &device->spell;
    uint64_t turn_ns = device->settings.turn_ns;
    return spell->queue == queue && has_floor(queue) && spell->used_ns < SPELL_TURNS * turn_ns &&
           ioflow_distance(spell->first_key, queue->by_floor.key) < (int64_t)(SPELL_FLOOR_TURNS * turn_ns);
}

/* Whether the flow would be chosen for its floor, if it had a request ready. */
static bool is_next_for_floor(const ioflow_device *device, const ioflow_flow *flow) {
    const ioflow_queue *queue = flow->queue;
    bool furthest_behind =
        floor_is_due(device, queue) &&
        (device->by_floor.top == NULL || ioflow_distance(queue->by_floor.key, device->by_floor.top->key) >= 0);
    return (furthest_behind || spell_goes_on(device, queue)) &&
           (queue->ready_flows.top == NULL || first_flow(queue) == flow);
}

static bool turn_goes_on(const ioflow_device *device) {
    const ioflow_turn *turn = &device->turn;
    return ioflow_turn_is_used(device) && !ioflow_latency_squeezes(device) &&
           ((turn->sequential && turn->used_ns < device->settings.turn_ns) || is_next_for_floor(device, turn->flow));
}

/* Who is next, if the window has room. */
static ioflow_flow *first_in_order(ioflow_device *device) {
    if (device->turn.flow != NULL && turn_goes_on(device)) {
        return device->turn.flow->state == IOFLOW_FLOW_READY ? device->turn.flow : NULL;
    }
    device->turn.flow = NULL;
    const ioflow_queue *queue = device->spell.queue;
    if (queue != NULL && queue->ready_flows.top != NULL && spell_goes_on(device, queue) &&
        !ioflow_latency_squeezes(device)) {
        return first_flow(queue);
    }
    device->spell.queue = NULL;
    return ioflow_heap_due(&device->by_floor, floor_clock_ns(device))
               ? first_flow(IOFLOW_CONTAINER(device->by_floor.top, ioflow_queue, by_floor))
               : first_beyond_floors(device);
}

ioflow_flow *ioflow_scheduler_choose(ioflow_device *device) {
    if (device->ready_priorities == 0) {
        return NULL;
    }
    ioflow_flow *flow = first_in_order(device);
    if (flow == NULL || !ioflow_window_admits(device, flow->head)) {
        flow = first_beyond_floors(device);
        return flow != NULL && ioflow_scheduler_is_fast(device, flow) && fast_lane_has_room(device) ? flow : NULL;
    }
    if (ioflow_heap_due(&device->by_floor, floor_clock_ns(device))) {
        uint64_t lag_ns = floor_clock_ns(device) - device->by_floor.top->key;
        uint64_t limit_ns = FLOOR_LAG_LIMIT_NS + FLOOR_LAG_TURNS * device->settings.turn_ns;
        device->floor_slip_ns += lag_ns - ioflow_min(lag_ns, limit_ns);
    }
    return flow;
}

static uint64_t falls_due_ns(const ioflow_device *device, const ioflow_heap *heap, uint64_t clock_ns) {
    return heap->top == NULL || ioflow_heap_due(heap, clock_ns) ? IOFLOW_NEVER
                                                                : device->now_ns + (heap->top->key - clock_ns);
}

uint64_t ioflow_scheduler_wake_time_ns(const ioflow_device *device) {
    uint64_t floor_ns = ioflow_latency_squeezes(device)
                            ? falls_due_ns(device, &device->by_floor, floor_clock_ns(device))
                            : IOFLOW_NEVER;
    uint64_t turn_ns =
        device->turn.flow != NULL && device->ready_priorities != 0 ? device->turn.ends_by_ns : IOFLOW_NEVER;
    return ioflow_min(ioflow_min(floor_ns, turn_ns), falls_due_ns(device, &device->by_risk, device->now_ns));
}

/* The queue's key by floor, once it has been served the request. */
static uint64_t charge_floor(const ioflow_queue *queue, const ioflow_request *request) {
    const ioflow_service *service = &queue->service;
    return queue->by_floor.key + ioflow_rate_time_ns(&service->floor, request->amounts[service->floor_currency]);
}

/* The same by weight. */
static uint64_t charge_weight(ioflow_device *device, ioflow_queue *queue, const ioflow_request *request) {
    const ioflow_service *service = &queue->service;
    uint64_t *clock = &device->weight_clocks[service->priority];
    *clock = ioflow_later(*clock, queue->by_weight.key);
    queue->last_step = ioflow_max(1, ioflow_rate_time_ns(&service->weight, request->amounts[service->weight_currency]));
    queue->last_device_ns = request->amounts[IOFLOW_DEVICE_NS];
    return queue->by_weight.key + queue->last_step;
}

static void charge_flow(ioflow_flow *flow, const ioflow_request *request) {
    flow->queue->flow_turn = ioflow_later(flow->queue->flow_turn, flow->turn);
    flow->turn += request->amounts[IOFLOW_DEVICE_NS];
}

bool ioflow_scheduler_is_clear(const ioflow_device *device, const ioflow_flow *flow, const ioflow_request *request) {
    return device->ready_priorities == 0 && device->settings.turn_ns == 0 && device->settings.squeeze_bytes == 0 &&
           !ioflow_has_target(flow->queue) && ioflow_window_admits(device, request);
}

void ioflow_scheduler_pass(ioflow_device *device, ioflow_flow *flow, ioflow_request *request) {
    ioflow_queue *queue = flow->queue;
    catch_up(device, queue);
    request->for_floor = floor_is_due(device, queue);
    if (request->for_floor) {
        queue->by_floor.key = charge_floor(queue, request);
    } else {
        queue->by_weight.key = charge_weight(device, queue, request);
    }
    flow->turn = ioflow_later(flow->turn, queue->flow_turn);
    charge_flow(flow, request);
    note_idle(device, queue);
}

/* Weights divide what is left when floors and latency targets are met, so service for those is not charged to them. */
void ioflow_scheduler_begin_service(ioflow_device *device, ioflow_flow *flow) {
    ioflow_queue *queue = flow->queue;
    ioflow_request *request = flow->head;
    queue->being_served = true;
    bool for_floor = floor_is_due(device, queue);
    if (device->settings.turn_ns != 0) {
        if (for_floor && device->spell.queue == NULL) {
            device->spell = (ioflow_spell){queue, queue->by_floor.key, 0};
        }
        ioflow_turn_note_service(device, flow);
        for_floor = for_floor || (device->spell.queue == queue && has_floor(queue));
        device->spell.used_ns += device->spell.queue == queue ? request->amounts[IOFLOW_DEVICE_NS] : 0;
    }
    request->for_floor = for_floor;
    if (for_floor) {
        ioflow_heap_move(&device->by_floor, &queue->by_floor, charge_floor(queue, request));
    } else if (!ioflow_latency_at_risk(device, flow) && !ioflow_latency_squeezes(device)) {
        ioflow_heap_move(&device->by_weight[queue->service.priority], &queue->by_weight,
                         charge_weight(device, queue, request));
    }
    charge_flow(flow, request);
}

void ioflow_scheduler_end_service(ioflow_device *device, ioflow_queue *queue) {
    queue->being_served = false;
    if (queue->ready_flows.top == NULL) {
        leave(device, queue);
        note_idle(device, queue);
    }
}

void ioflow_scheduler_refund(ioflow_device *device, const ioflow_request *request, uint32_t paid_ns) {
    ioflow_queue *queue = request->flow->queue;
    if (request->for_floor && queue->service.floor_currency == IOFLOW_DEVICE_NS) {
        leave(device, queue);
        queue->by_floor.key -= ioflow_rate_time_ns(
            &queue->service.floor, paid_ns - (uint32_t)ioflow_min(paid_ns, request->amounts[IOFLOW_DEVICE_NS]));
        if (queue->ready_flows.top != NULL) {
            enter(device, queue);
        }
    }
}

void ioflow_scheduler_set_service(ioflow_device *device, ioflow_queue *queue, const ioflow_service *service) {
    const ioflow_service *old = &queue->service;
    leave(device, queue);
    uint64_t clock_ns = floor_clock_ns(device);
    int64_t ahead_ns = ioflow_distance(clock_ns, queue->by_floor.key);
    if (!has_floor(queue) || old->floor_currency != service->floor_currency) {
        queue->by_floor.key = clock_ns;
    } else if (ahead_ns > 0 && service->floor.millitokens_per_second > old->floor.millitokens_per_second) {
        queue->by_floor.key = clock_ns + ioflow_scale((uint64_t)ahead_ns, old->floor.millitokens_per_second,
                                                      service->floor.millitokens_per_second);
    }
    if (old->priority != service->priority || old->weight_currency != service->weight_currency ||
        old->weight.millitokens_per_second != service->weight.millitokens_per_second) {
        queue->by_weight.key = device->weight_clocks[service->priority];
        queue->last_step = 0;
    }
    bool had_target = ioflow_has_target(queue);
    queue->service = *service;
    if (had_target || ioflow_has_target(queue)) {
        ioflow_latency_watch_queue(device, queue);
    }
    if (queue->ready_flows.top != NULL) {
        enter(device, queue);
    }
}
