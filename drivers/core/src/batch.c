/*
 * A batch applies whole or not at all: every call is checked and given its memory first, and nothing after that can
 * fail. IO goes on meanwhile: a device's rates and service change first, and then its handles move one by one.
 */
#include "backlog.h"
#include "bucket.h"
#include "calls.h"
#include "change.h"
#include "handle.h"
#include "scheduler.h"

/* The memory that a batch can claim is bounded by this, not by how small its records are. */
#define CALL_LIMIT 4000000
/* The device lock may be a spin lock. */
#define CALLS_PER_HOLD 64

static void swap_buckets(ioflow_change *change) {
    ioflow_queue *queue = change->queue;
    bool same = queue->bucket_count == change->bucket_count && queue->always_charges == change->always_charges;
    for (size_t i = 0; same && i < queue->bucket_count; i++) {
        same = queue->buckets[i] == change->buckets[i];
    }
    if (!same) {
        ioflow_bucket **old = queue->buckets;
        size_t old_count = queue->bucket_count;
        queue->buckets = change->buckets;
        queue->bucket_count = change->bucket_count;
        queue->always_charges = change->always_charges;
        change->buckets = old;
        change->bucket_count = old_count;
        change->device->must_reclassify = true;
    }
}

/* The part that the IO path cannot see. */
static void apply_to_rules(ioflow_change *change) {
    ioflow_device *device = change->device;
    device->in_batch = true;
    if (change->kind == IOFLOW_CREATE_QUEUE_RULE) {
        ioflow_rules_install(device, change->rule);
        change->rule = NULL;
        device->must_reclassify = true;
    } else if (change->kind == IOFLOW_REMOVE_QUEUE_RULE) {
        ioflow_rules_remove(device, change->value.rule_id);
        device->must_reclassify = true;
    } else if (change->kind == IOFLOW_CONFIGURE_QUEUE_SERVICE) {
        swap_buckets(change);
    } else if (change->kind == IOFLOW_CONFIGURE_QUEUE_ROUTING) {
        ioflow_routing *routing = &change->queue->routing;
        device->must_reclassify = device->must_reclassify || routing->next_hop != change->value.routing.next_hop ||
                                  routing->flags != change->value.routing.flags;
        *routing = change->value.routing;
    }
}

static void apply_settings(ioflow_device *device, const ioflow_device_settings *settings) {
    bool depth_changed = device->settings.flow_depth != settings->flow_depth ||
                         (device->settings.window_ns != 0) != (settings->window_ns != 0);
    device->must_reclassify = device->must_reclassify || device->settings.flags != settings->flags;
    device->settings = *settings;
    for (ioflow_link *link = device->flows.next; depth_changed && link != &device->flows; link = link->next) {
        ioflow_backlog_check_depth(device, IOFLOW_CONTAINER(link, ioflow_flow, in_device));
    }
}

static void apply_to_scheduler(const ioflow_change *change) {
    if (change->kind == IOFLOW_CONFIGURE_QUEUE_SERVICE) {
        ioflow_scheduler_set_service(change->device, change->queue, &change->value.service);
    } else if (change->kind == IOFLOW_CONFIGURE_TOKEN_BUCKET) {
        bool was_for_time = ioflow_limits_device_time(change->bucket);
        ioflow_bucket_set_rates(change->device, change->bucket, change->value.rates);
        change->device->must_reclassify =
            change->device->must_reclassify || was_for_time != ioflow_limits_device_time(change->bucket);
    } else if (change->kind == IOFLOW_CONFIGURE_TOKEN_BUCKET_COSTS) {
        apply_settings(change->device, change->settings);
    }
}

static void finish_device(ioflow_device *device, const ioflow_change *changes, size_t count, uint64_t now_ns) {
    for (size_t first = 0; device->in_batch && first < count; first += CALLS_PER_HOLD) {
        ioflow_device_lock(device, now_ns);
        for (size_t i = first; i < count && i < first + CALLS_PER_HOLD; i++) {
            if (changes[i].device == device) {
                apply_to_scheduler(&changes[i]);
            }
        }
        ioflow_device_unlock(device);
    }
    if (device->must_reclassify) {
        ioflow_handles_reclassify(device, now_ns);
    }
    device->in_batch = false;
    device->must_reclassify = false;
}

static void commit(ioflow_stage *stage, ioflow_change *changes, size_t count, bool replace, uint64_t now_ns) {
    for (ioflow_link *link = stage->devices.next; replace && link != &stage->devices; link = link->next) {
        ioflow_device *device = IOFLOW_CONTAINER(link, ioflow_device, in_stage);
        ioflow_rules_clear(device);
        device->must_reclassify = true;
    }
    for (size_t i = 0; i < count; i++) {
        apply_to_rules(&changes[i]);
    }
    for (ioflow_link *link = stage->devices.next; link != &stage->devices; link = link->next) {
        finish_device(IOFLOW_CONTAINER(link, ioflow_device, in_stage), changes, count, now_ns);
    }
}

static bool count_calls(ioflow_reader calls, uint32_t *count) {
    ioflow_reader fields;
    for (*count = 0; calls.left != 0 && *count <= CALL_LIMIT; ++*count) {
        ioflow_read_record(&calls, &fields);
    }
    return !calls.failed && *count <= CALL_LIMIT;
}

ioflow_status ioflow_apply_batch(ioflow_stage *stage, ioflow_reader *fields, ioflow_reader calls, uint32_t *failed_call,
                                 uint64_t now_ns) {
    uint64_t epoch = ioflow_read_u64(fields);
    uint64_t sequence = ioflow_read_u64(fields);
    uint32_t flags = ioflow_read_u32(fields);
    uint32_t count = 0;
    if (fields->failed || !count_calls(calls, &count)) {
        *failed_call = count;
        return IOFLOW_MALFORMED;
    }
    if (flags > IOFLOW_BATCH_REPLACE) {
        return IOFLOW_BAD_VALUE;
    }
    /* The same version again is the slave amending what it has: an expired cap, say. */
    if (epoch < stage->epoch || (epoch == stage->epoch && sequence < stage->sequence)) {
        return IOFLOW_STALE_VERSION;
    }
    ioflow_change *changes = ioflow_allocate(&stage->host, ((size_t)count + 1) * sizeof *changes);
    if (changes == NULL) {
        return IOFLOW_OUT_OF_MEMORY;
    }
    ioflow_status status = IOFLOW_OK;
    uint32_t prepared = 0;
    while (prepared < count && status == IOFLOW_OK) {
        ioflow_reader call;
        uint16_t kind = ioflow_read_record(&calls, &call);
        status = ioflow_change_prepare(&changes[prepared++], stage, kind, &call);
    }
    if (status == IOFLOW_OK) {
        commit(stage, changes, count, flags == IOFLOW_BATCH_REPLACE, now_ns);
        stage->epoch = epoch;
        stage->sequence = sequence;
    } else {
        *failed_call = prepared;
    }
    for (size_t i = 0; i < prepared; i++) {
        ioflow_change_discard(&changes[i]);
    }
    ioflow_free(&stage->host, changes);
    return status;
}
