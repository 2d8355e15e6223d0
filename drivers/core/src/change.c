#include "change.h"

#include "registry.h"
#include "route.h"

/* Two stages on a path must stay well under SMB's 60 s. */
#define HOLD_LIMIT_LIMIT_NS (20 * IOFLOW_SECOND_NS)
#define PACKET_HOLD_LIMIT_LIMIT_NS IOFLOW_SECOND_NS
#define TARGET_LIMIT_NS (60 * IOFLOW_SECOND_NS)
#define TURN_LIMIT_NS IOFLOW_SECOND_NS
#define DSCP_VALUES 64
#define ALL_OPERATIONS ((1U << IOFLOW_RULED_OPERATIONS) - 1)
#define ALL_DEVICE_FLAGS                                                                                               \
    ((uint32_t)(IOFLOW_DEVICE_REPORT_ACTIVITY | IOFLOW_DEVICE_ASK_UNKNOWN_VMS | IOFLOW_DEVICE_SERVER_CHARGES_USERS |   \
                IOFLOW_DEVICE_OBSERVE))

static ioflow_status verdict(bool valid, bool allocated) {
    if (!valid) {
        return IOFLOW_BAD_VALUE;
    }
    return allocated ? IOFLOW_OK : IOFLOW_OUT_OF_MEMORY;
}

static ioflow_status prepare_rule(ioflow_change *change, ioflow_reader *fields) {
    ioflow_rule_fields rule;
    rule.id = ioflow_read_u64(fields);
    rule.rank = ioflow_read_u64(fields);
    rule.target = ioflow_read_u8(fields);
    rule.target_id = ioflow_read_u64(fields);
    rule.operations = ioflow_read_u8(fields);
    rule.vm = ioflow_read_text(fields);
    rule.share = ioflow_read_text(fields);
    rule.file = ioflow_read_text(fields);
    rule.disk = ioflow_read_text(fields);
    rule.host = fields->left != 0 ? ioflow_read_text(fields) : (ioflow_text){"", 0};
    bool valid = ioflow_connection_pattern_read(&rule.connection, fields);
    size_t longest = (size_t)ioflow_max(ioflow_max(rule.vm.length, rule.share.length),
                                        ioflow_max(rule.file.length, rule.disk.length));
    change->rule = ioflow_rule_create(change->device, &rule);
    return verdict(valid && rule.target <= IOFLOW_TARGET_ROUTE && rule.operations != 0 &&
                       rule.operations <= ALL_OPERATIONS && ioflow_max(longest, rule.host.length) <= IOFLOW_NAME_LIMIT,
                   change->rule != NULL);
}

static bool acquire_buckets(ioflow_change *change, ioflow_reader *fields) {
    if (change->bucket_count == 0) {
        return true;
    }
    change->buckets = ioflow_allocate(change->device->host, change->bucket_count * sizeof(ioflow_bucket *));
    bool allocated = change->buckets != NULL;
    for (size_t i = 0; allocated && i < change->bucket_count; i++) {
        change->buckets[i] = ioflow_bucket_acquire(change->device, ioflow_read_u64(fields));
        allocated = change->buckets[i] != NULL;
    }
    return allocated;
}

static bool read_mark(ioflow_mark *mark, ioflow_reader *fields) {
    *mark = (ioflow_mark){IOFLOW_NO_MARK, IOFLOW_NO_MARK};
    if (fields->left != 0) {
        mark->dscp = ioflow_read_u8(fields);
        mark->pcp = ioflow_read_u8(fields);
    }
    return (mark->dscp < DSCP_VALUES || mark->dscp == IOFLOW_NO_MARK) &&
           (mark->pcp < IOFLOW_PRIORITIES || mark->pcp == IOFLOW_NO_MARK);
}

static bool read_latency(ioflow_latency *latency, ioflow_reader *fields) {
    if (fields->left != 0) {
        latency->target_ns = ioflow_read_u64(fields);
        latency->slack_ns[0] = ioflow_read_u64(fields);
        latency->slack_ns[1] = ioflow_read_u64(fields);
        latency->ns_per_kb = ioflow_read_u32(fields);
    }
    return latency->target_ns <= TARGET_LIMIT_NS &&
           ioflow_max(latency->slack_ns[0], latency->slack_ns[1]) <= latency->target_ns;
}

static ioflow_status prepare_service(ioflow_change *change, ioflow_reader *fields) {
    ioflow_service *service = &change->value.service;
    change->queue = ioflow_queue_acquire(change->device, ioflow_read_u64(fields));
    service->floor_currency = ioflow_read_u8(fields);
    uint64_t floor = ioflow_read_u64(fields);
    service->weight_currency = ioflow_read_u8(fields);
    uint64_t weight = ioflow_read_u64(fields);
    service->priority = ioflow_read_u8(fields);
    service->size = ioflow_read_u32(fields);
    change->bucket_count = ioflow_read_u8(fields);
    if (service->floor_currency >= IOFLOW_CURRENCIES || service->weight_currency >= IOFLOW_CURRENCIES ||
        floor >= IOFLOW_RATE_LIMIT || weight >= IOFLOW_RATE_LIMIT || weight == 0 ||
        service->priority >= IOFLOW_PRIORITIES || change->bucket_count > IOFLOW_QUEUE_BUCKETS) {
        return IOFLOW_BAD_VALUE;
    }
    service->floor = ioflow_rate_of(floor);
    service->weight = ioflow_rate_of(weight);
    bool allocated = change->queue != NULL && acquire_buckets(change, fields);
    change->always_charges = allocated && fields->left != 0 && ioflow_read_u8(fields) != 0;
    return verdict(!allocated || (read_mark(&service->mark, fields) && read_latency(&service->latency, fields)),
                   allocated);
}

static ioflow_status prepare_routing(ioflow_change *change, ioflow_reader *fields) {
    change->queue = ioflow_queue_acquire(change->device, ioflow_read_u64(fields));
    ioflow_routing *routing = &change->value.routing;
    routing->next_hop = ioflow_read_u16(fields);
    routing->flags = fields->left != 0 ? ioflow_read_u8(fields) : 0;
    return verdict(routing->next_hop < ioflow_hop_count(change->device->stage) &&
                       routing->flags < 2 * IOFLOW_ROUTING_EXEMPT,
                   change->queue != NULL);
}

static ioflow_status prepare_rates(ioflow_change *change, ioflow_reader *fields) {
    change->bucket = ioflow_bucket_acquire(change->device, ioflow_read_u64(fields));
    bool valid = true;
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        change->value.rates[currency] = ioflow_read_u64(fields);
        valid = valid && change->value.rates[currency] < IOFLOW_RATE_LIMIT;
    }
    return verdict(valid, change->bucket != NULL);
}

static bool read_costs(ioflow_costs *costs, ioflow_reader *fields) {
    costs->normalization = ioflow_read_u32(fields);
    costs->point_count = ioflow_read_u8(fields);
    bool valid = costs->point_count != 0 && costs->point_count <= IOFLOW_COST_POINTS;
    for (size_t i = 0; valid && i < costs->point_count; i++) {
        ioflow_cost_point *point = &costs->points[i];
        point->size = ioflow_read_u32(fields);
        valid = point->size > (i == 0 ? 0 : point[-1].size);
        for (size_t cost_class = 0; cost_class < IOFLOW_COST_CLASSES; cost_class++) {
            point->device_ns[cost_class] = ioflow_read_u32(fields);
            valid = valid && point->device_ns[cost_class] != 0;
        }
    }
    return valid;
}

static ioflow_status prepare_settings(ioflow_change *change, ioflow_reader *fields) {
    ioflow_device_settings *settings = ioflow_allocate(change->device->host, sizeof *settings);
    if (settings == NULL) {
        return IOFLOW_OUT_OF_MEMORY;
    }
    change->settings = settings;
    settings->flags = ioflow_read_u32(fields);
    settings->window_ns = ioflow_read_u64(fields);
    settings->minimum_depth = ioflow_read_u32(fields);
    settings->flow_depth = ioflow_read_u32(fields);
    settings->hold_limit_ns = ioflow_read_u64(fields);
    bool valid = read_costs(&settings->costs, fields);
    settings->minimum_pieces = valid && fields->left != 0 ? ioflow_read_u32(fields) : 0;
    settings->window_is_average = valid && fields->left != 0 && ioflow_read_u8(fields) != 0;
    settings->squeeze_bytes = valid && fields->left != 0 ? ioflow_read_u64(fields) : 0;
    if (valid && fields->left != 0) {
        settings->turn_ns = ioflow_read_u64(fields);
        settings->costs.run_start_ns = ioflow_read_u32(fields);
    }
    uint64_t longest_hold_ns = ioflow_is_network(change->device) ? PACKET_HOLD_LIMIT_LIMIT_NS : HOLD_LIMIT_LIMIT_NS;
    return verdict(valid && (settings->flags & ~ALL_DEVICE_FLAGS) == 0 && settings->turn_ns <= TURN_LIMIT_NS &&
                       settings->hold_limit_ns >= IOFLOW_MILLISECOND_NS && settings->hold_limit_ns <= longest_hold_ns,
                   true);
}

static ioflow_status prepare_call(ioflow_change *change, ioflow_reader *fields) {
    switch (change->kind) {
    case IOFLOW_CREATE_QUEUE_RULE:
        return prepare_rule(change, fields);
    case IOFLOW_REMOVE_QUEUE_RULE:
        change->value.rule_id = ioflow_read_u64(fields);
        return IOFLOW_OK;
    case IOFLOW_CONFIGURE_QUEUE_SERVICE:
        return prepare_service(change, fields);
    case IOFLOW_CONFIGURE_QUEUE_ROUTING:
        return prepare_routing(change, fields);
    case IOFLOW_CONFIGURE_TOKEN_BUCKET:
        return prepare_rates(change, fields);
    case IOFLOW_CONFIGURE_TOKEN_BUCKET_COSTS:
        return prepare_settings(change, fields);
    default:
        return IOFLOW_UNKNOWN_CALL;
    }
}

ioflow_status ioflow_change_prepare(ioflow_change *change, ioflow_stage *stage, uint16_t kind, ioflow_reader *fields) {
    change->kind = kind;
    change->device = ioflow_device_find(stage, ioflow_read_u32(fields));
    ioflow_status status = change->device != NULL ? prepare_call(change, fields) : IOFLOW_NO_SUCH_DEVICE;
    return fields->failed ? IOFLOW_MALFORMED : status;
}

void ioflow_change_discard(ioflow_change *change) {
    ioflow_device *device = change->device;
    if (device == NULL) {
        return;
    }
    if (change->rule != NULL) {
        ioflow_rule_free(device, change->rule);
    }
    ioflow_queue_release(device, change->queue);
    ioflow_bucket_release(device, change->bucket);
    ioflow_buckets_release(device, change->buckets, change->bucket_count);
    ioflow_free(device->host, change->settings);
}
