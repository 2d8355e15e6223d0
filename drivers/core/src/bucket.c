#include "bucket.h"

/* Credit makes up for late timers and short stalls. A new or long unused bucket has had neither, and keeps less. */
#define DEPTH_NS (50 * IOFLOW_MILLISECOND_NS)
#define COLD_DEPTH_NS (10 * IOFLOW_MILLISECOND_NS)
#define COLD_AFTER_NS IOFLOW_SECOND_NS
/* The longest pause in which a bucket repays a turn. */
#define TURN_DEBT_NS (500 * IOFLOW_MILLISECOND_NS)

static uint64_t opens_at_ns(const ioflow_bucket *bucket) {
    uint64_t opens_ns = 0;
    for (size_t currency = 0; currency < (bucket->runs_ahead ? IOFLOW_DEVICE_NS : IOFLOW_CURRENCIES); currency++) {
        opens_ns = ioflow_max(opens_ns, bucket->paid_until_ns[currency]);
    }
    return opens_ns;
}

static void set_timer(ioflow_device *device, ioflow_bucket *bucket) {
    ioflow_heap_remove(&device->bucket_timers, &bucket->timer);
    if (bucket->waiters.top != NULL) {
        ioflow_heap_insert(&device->bucket_timers, &bucket->timer, opens_at_ns(bucket));
    }
}

void ioflow_bucket_set_rates(ioflow_device *device, ioflow_bucket *bucket, const uint64_t rates[IOFLOW_CURRENCIES]) {
    uint64_t now_ns = device->now_ns;
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        uint64_t old_rate = bucket->rates[currency].millitokens_per_second;
        uint64_t new_rate = rates[currency];
        uint64_t *paid_until_ns = &bucket->paid_until_ns[currency];
        if (old_rate == new_rate) {
            continue;
        }
        if (old_rate == 0 || new_rate == 0) {
            *paid_until_ns = now_ns;
        } else if (*paid_until_ns > now_ns) {
            uint64_t debt_ns = *paid_until_ns - now_ns;
            *paid_until_ns = now_ns + ioflow_min(ioflow_scale(debt_ns, old_rate, new_rate),
                                                 ioflow_max(debt_ns, device->settings.hold_limit_ns));
        } else if (new_rate > old_rate) {
            *paid_until_ns = now_ns - ioflow_scale(ioflow_min(now_ns - *paid_until_ns, DEPTH_NS), old_rate, new_rate);
        }
        /* Turns are times at the old rate. After a large rise they would keep a flow back for many requests. */
        if (new_rate / 2 > old_rate) {
            bucket->turn = bucket->latest_turn;
        }
        bucket->rates[currency] = ioflow_rate_of(new_rate);
    }
    set_timer(device, bucket);
}

bool ioflow_bucket_open(const ioflow_device *device, const ioflow_bucket *bucket) {
    return bucket->waiters.top == NULL && opens_at_ns(bucket) <= device->now_ns;
}

static uint64_t pay(const ioflow_device *device, uint64_t paid_until_ns, uint64_t price_ns, bool used) {
    uint64_t now_ns = device->now_ns;
    if (paid_until_ns > now_ns) {
        return paid_until_ns + price_ns;
    }
    uint64_t credit_ns = now_ns - paid_until_ns;
    uint64_t depth_ns = used && credit_ns <= COLD_AFTER_NS ? DEPTH_NS : COLD_DEPTH_NS;
    depth_ns = ioflow_max(depth_ns, ioflow_max(2 * device->host->timer_tick_ns, price_ns));
    return now_ns - ioflow_min(credit_ns, depth_ns) + price_ns;
}

/* A bucket's flows take turns by start-time fair queuing, over the currency in which a request costs most. */
static uint64_t price_in_turns(const ioflow_bucket *bucket, const uint32_t amounts[IOFLOW_CURRENCIES]) {
    uint64_t dearest_ns = 0;
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        dearest_ns = ioflow_max(dearest_ns, ioflow_rate_time_ns(&bucket->rates[currency], amounts[currency]));
    }
    return dearest_ns;
}

static bool may_run_ahead(const ioflow_device *device, const ioflow_bucket *bucket) {
    uint64_t debt_ns = ioflow_rate_time_ns(&bucket->rates[IOFLOW_DEVICE_NS], (uint32_t)device->settings.turn_ns);
    return bucket->paid_until_ns[IOFLOW_DEVICE_NS] < device->now_ns + ioflow_min(debt_ns, TURN_DEBT_NS);
}

void ioflow_gate_pay(ioflow_device *device, ioflow_gate *gate, const ioflow_request *request) {
    ioflow_bucket *bucket = gate->bucket;
    uint64_t dearest_ns = 0;
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        const ioflow_rate *rate = &bucket->rates[currency];
        uint64_t price_ns =
            rate->millitokens_per_second != 0 ? ioflow_rate_time_ns(rate, request->amounts[currency]) : 0;
        if (price_ns != 0) {
            bucket->paid_until_ns[currency] = pay(device, bucket->paid_until_ns[currency], price_ns, bucket->used);
            dearest_ns = ioflow_max(dearest_ns, price_ns);
        }
    }
    bucket->used = true;
    bucket->runs_ahead = device->settings.turn_ns != 0 && may_run_ahead(device, bucket);
    bucket->turn = ioflow_later(bucket->turn, gate->turn);
    /* Which is price_in_turns, without dividing again. */
    gate->turn = bucket->turn + dearest_ns;
    bucket->latest_turn = ioflow_later(bucket->latest_turn, gate->turn);
    if (bucket->waiters.top != NULL) {
        set_timer(device, bucket);
    }
}

bool ioflow_gates_open(const ioflow_device *device, const ioflow_flow *flow) {
    for (uint32_t gate = 0; gate < flow->gate_count; gate++) {
        if (!ioflow_bucket_open(device, flow->gates[gate].bucket)) {
            return false;
        }
    }
    return true;
}

void ioflow_gates_pay(ioflow_device *device, ioflow_flow *flow, const ioflow_request *request) {
    for (uint32_t gate = 0; gate < flow->gate_count; gate++) {
        ioflow_gate_pay(device, &flow->gates[gate], request);
    }
}

void ioflow_gate_settle(ioflow_device *device, ioflow_gate *gate, const uint32_t paid[IOFLOW_CURRENCIES],
                        const ioflow_request *request) {
    ioflow_bucket *bucket = gate->bucket;
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        uint32_t excess = paid[currency] - (uint32_t)ioflow_min(request->amounts[currency], paid[currency]);
        uint64_t *paid_until_ns = &bucket->paid_until_ns[currency];
        *paid_until_ns -= ioflow_min(ioflow_rate_time_ns(&bucket->rates[currency], excess), *paid_until_ns);
    }
    if (request->amounts[IOFLOW_DEVICE_NS] > paid[IOFLOW_DEVICE_NS] && ioflow_limits_device_time(bucket)) {
        uint64_t *paid_until_ns = &bucket->paid_until_ns[IOFLOW_DEVICE_NS];
        uint32_t more = request->amounts[IOFLOW_DEVICE_NS] - paid[IOFLOW_DEVICE_NS];
        *paid_until_ns = pay(device, *paid_until_ns, ioflow_rate_time_ns(&bucket->rates[IOFLOW_DEVICE_NS], more), true);
        bucket->runs_ahead = bucket->runs_ahead && may_run_ahead(device, bucket);
    }
    gate->turn -= price_in_turns(bucket, paid) - price_in_turns(bucket, request->amounts);
    set_timer(device, bucket);
}

void ioflow_gate_owe(const ioflow_device *device, ioflow_gate *gate, const ioflow_request *request) {
    ioflow_bucket *bucket = gate->bucket;
    uint64_t owed = ioflow_later(gate->turn, bucket->turn) - bucket->turn;
    uint64_t more = owed + price_in_turns(bucket, request->amounts);
    gate->turn = bucket->turn + ioflow_max(owed, ioflow_min(more, device->settings.hold_limit_ns));
    bucket->latest_turn = ioflow_later(bucket->latest_turn, gate->turn);
}

void ioflow_gate_join(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow) {
    ioflow_bucket *bucket = gate->bucket;
    bool first = bucket->waiters.top == NULL;
    ioflow_heap_insert(&bucket->waiters, &flow->waiting, ioflow_later(gate->turn, bucket->turn));
    if (first) {
        set_timer(device, bucket);
    }
}

void ioflow_gate_leave(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow) {
    ioflow_heap_remove(&gate->bucket->waiters, &flow->waiting);
    if (gate->bucket->waiters.top == NULL) {
        set_timer(device, gate->bucket);
    }
}
