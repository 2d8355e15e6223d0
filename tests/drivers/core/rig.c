#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define MESSAGE_CAPACITY ((size_t)16 * 1024 * 1024)

test_rig rig;

static uint8_t message_bytes[MESSAGE_CAPACITY];
static size_t first_record;

ioflow_text text_of(const char *string) {
    return string != NULL ? (ioflow_text){string, strlen(string)} : (ioflow_text){"", 0};
}

static void *allocate(void *context, size_t size) {
    rig.allocations++;
    if (--rig.failing_allocation == 0) {
        return NULL;
    }
    rig.live_allocations++;
    return calloc(1, size);
}

static void free_memory(void *context, void *memory) {
    rig.live_allocations--;
    free(memory);
}

static void lock_device(void *context) {
    pthread_mutex_lock(&rig.device_lock);
}

static void unlock_device(void *context) {
    pthread_mutex_unlock(&rig.device_lock);
}

static void raise_event(void *context, ioflow_event event) {
    rig.events |= event;
}

static void offer_scan(void *context, uint8_t hop) {
    rig.offered_hops |= 1U << hop;
}

/* A test's scans outlive their exchanges. */
static void keep_scan(ioflow_scan *scan) {
}

/* Latin-1 and full-width letters: enough for a two-byte and a three-byte case. */
static uint32_t upper_case(uint32_t c) {
    return (c >= 0xe0 && c <= 0xfe) || (c >= 0xff41 && c <= 0xff5a) ? c - 0x20 : c;
}

void rig_start(uint64_t timer_tick_ns) {
    rig_start_as(IOFLOW_ROLE_SERVER, timer_tick_ns);
}

void rig_start_as(ioflow_role role, uint64_t timer_tick_ns) {
    rig = (test_rig){
        .device_lock = PTHREAD_MUTEX_INITIALIZER, .now_ns = 1000 * SECOND, .timer_tick_ns = timer_tick_ns, .random = 1};
    const ioflow_host host = {.allocate = allocate,
                              .free = free_memory,
                              .lock_device = lock_device,
                              .unlock_device = unlock_device,
                              .raise_event = raise_event,
                              .upper_case = upper_case,
                              .timer_tick_ns = timer_tick_ns,
                              .role = role,
                              .default_hop = IOFLOW_TEXT("disk"),
                              .offer_scan = offer_scan,
                              .keep_scan = keep_scan};
    rig.stage = ioflow_stage_create(&host);
    rig.device = ioflow_device_add(rig.stage, 0, text_of("X"), text_of("/srv/x"), NULL);
    declare_hop("detour");
}

void rig_stop(void) {
    ioflow_stage_destroy(rig.stage);
    assert_int_equal(rig.live_allocations, 0);
}

uint64_t rig_random(uint64_t below) {
    rig.random = rig.random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (rig.random >> 24) % below;
}

void begin_message(ioflow_record kind) {
    rig.message = (ioflow_writer){message_bytes, sizeof message_bytes, 0, false};
    ioflow_write_message(&rig.message);
    first_record = ioflow_write_record(&rig.message, kind);
    ioflow_write_end(&rig.message, first_record);
}

void begin_batch_at(uint64_t epoch, uint64_t sequence, uint32_t flags) {
    begin_message(IOFLOW_BATCH);
    ioflow_write_u64(&rig.message, epoch);
    ioflow_write_u64(&rig.message, sequence);
    ioflow_write_u32(&rig.message, flags);
    ioflow_write_end(&rig.message, first_record);
}

void begin_batch(void) {
    begin_batch_at(1, ++rig.sequence, 0);
}

size_t begin_call(ioflow_record kind) {
    size_t record = ioflow_write_record(&rig.message, kind);
    ioflow_write_u32(&rig.message, rig.device_id);
    return record;
}

static void write_endpoint(const ioflow_endpoint_pattern *endpoint) {
    for (size_t i = 0; i < sizeof endpoint->address; i++) {
        ioflow_write_u8(&rig.message, endpoint->address[i]);
    }
    ioflow_write_u8(&rig.message, endpoint->prefix_bits);
    ioflow_write_u16(&rig.message, endpoint->first_port);
    ioflow_write_u16(&rig.message, endpoint->last_port);
}

void add_rule(rule_call rule) {
    size_t record = begin_call(IOFLOW_CREATE_QUEUE_RULE);
    ioflow_write_u64(&rig.message, rule.id);
    ioflow_write_u64(&rig.message, rule.rank);
    ioflow_write_u8(&rig.message, rule.routes     ? IOFLOW_TARGET_ROUTE
                                  : rule.cap != 0 ? IOFLOW_TARGET_CAP
                                                  : IOFLOW_TARGET_QUEUE);
    ioflow_write_u64(&rig.message, rule.cap != 0 ? rule.cap : rule.queue);
    ioflow_write_u8(&rig.message, rule.operations != 0 ? rule.operations : READS_AND_WRITES);
    ioflow_write_text(&rig.message, text_of(rule.vm));
    ioflow_write_text(&rig.message, text_of(rule.share));
    ioflow_write_text(&rig.message, text_of(rule.file));
    ioflow_write_text(&rig.message, text_of(rule.disk));
    if (rule.host != NULL || rule.connection != NULL) {
        ioflow_write_text(&rig.message, text_of(rule.host));
    }
    if (rule.connection != NULL) {
        ioflow_write_u8(&rig.message, 1);
        ioflow_write_u8(&rig.message, rule.connection->protocol);
        write_endpoint(&rule.connection->from);
        write_endpoint(&rule.connection->to);
    }
    ioflow_write_end(&rig.message, record);
}

void remove_rule(uint64_t id) {
    size_t record = begin_call(IOFLOW_REMOVE_QUEUE_RULE);
    ioflow_write_u64(&rig.message, id);
    ioflow_write_end(&rig.message, record);
}

void add_service(service_call service) {
    size_t record = begin_call(IOFLOW_CONFIGURE_QUEUE_SERVICE);
    uint8_t buckets = (uint8_t)((service.buckets[0] != 0) + (service.buckets[1] != 0));
    ioflow_write_u64(&rig.message, service.queue);
    ioflow_write_u8(&rig.message, (uint8_t)service.floor_currency);
    ioflow_write_u64(&rig.message, service.floor * 1000);
    ioflow_write_u8(&rig.message, IOFLOW_DEVICE_NS);
    ioflow_write_u64(&rig.message, (service.weight != 0 ? service.weight : 100) * 10 * SECOND);
    ioflow_write_u8(&rig.message, service.priority != 0 ? service.priority : 4);
    ioflow_write_u32(&rig.message, service.size);
    ioflow_write_u8(&rig.message, buckets);
    for (size_t i = 0; i < buckets; i++) {
        ioflow_write_u64(&rig.message, service.buckets[i]);
    }
    if (service.always_charges || service.mark != NULL || service.target_ns != 0) {
        ioflow_write_u8(&rig.message, service.always_charges);
    }
    if (service.mark != NULL || service.target_ns != 0) {
        ioflow_write_u8(&rig.message, service.mark != NULL ? service.mark->dscp : IOFLOW_NO_MARK);
        ioflow_write_u8(&rig.message, service.mark != NULL ? service.mark->pcp : IOFLOW_NO_MARK);
    }
    if (service.target_ns != 0) {
        ioflow_write_u64(&rig.message, service.target_ns);
        ioflow_write_u64(&rig.message, service.slack_ns);
        ioflow_write_u64(&rig.message, service.slack_ns);
        ioflow_write_u32(&rig.message, service.ns_per_kb);
    }
    ioflow_write_end(&rig.message, record);
}

void add_routing(uint64_t queue, uint16_t hop, uint8_t flags) {
    size_t record = begin_call(IOFLOW_CONFIGURE_QUEUE_ROUTING);
    ioflow_write_u64(&rig.message, queue);
    ioflow_write_u16(&rig.message, hop);
    if (flags != 0) {
        ioflow_write_u8(&rig.message, flags);
    }
    ioflow_write_end(&rig.message, record);
}

void add_route(const char *vm, uint16_t hop, uint64_t place, uint8_t flags) {
    uint64_t id = 1000 + ++rig.routes;
    add_rule((rule_call){.id = id, .rank = place, .queue = id, .routes = true, .vm = vm});
    add_routing(id, hop, flags);
}

void declare_hop(const char *name) {
    begin_message(IOFLOW_DECLARE_HOPS);
    ioflow_write_u16(&rig.message, 1);
    ioflow_write_text(&rig.message, text_of(name));
    ioflow_write_end(&rig.message, first_record);
    commit();
}

void add_bucket(uint64_t id, uint64_t iops, uint64_t bytes, uint64_t device_ns) {
    size_t record = begin_call(IOFLOW_CONFIGURE_TOKEN_BUCKET);
    ioflow_write_u64(&rig.message, id);
    ioflow_write_u64(&rig.message, iops * 1000);
    ioflow_write_u64(&rig.message, bytes * 1000);
    ioflow_write_u64(&rig.message, device_ns * 1000);
    ioflow_write_end(&rig.message, record);
}

void add_costs(costs_call costs) {
    size_t record = begin_call(IOFLOW_CONFIGURE_TOKEN_BUCKET_COSTS);
    ioflow_write_u32(&rig.message, costs.flags);
    ioflow_write_u64(&rig.message, costs.window_ns);
    ioflow_write_u32(&rig.message, costs.window_is_average ? 0 : 1);
    ioflow_write_u32(&rig.message, costs.flow_depth);
    ioflow_write_u64(&rig.message, costs.hold_limit_ns != 0 ? costs.hold_limit_ns : 10 * SECOND);
    ioflow_write_u32(&rig.message, 8 * KB);
    ioflow_write_u8(&rig.message, 2);
    for (uint32_t multiple = 1; multiple <= 16; multiple *= 16) {
        ioflow_write_u32(&rig.message, multiple * 8 * KB);
        for (size_t cost_class = 0; cost_class < 4; cost_class++) {
            ioflow_write_u32(&rig.message, multiple * 100000);
        }
    }
    if (costs.minimum_pieces != 0 || costs.window_is_average || costs.squeeze_bytes != 0 || costs.turn_ns != 0) {
        ioflow_write_u32(&rig.message, costs.minimum_pieces);
        ioflow_write_u8(&rig.message, costs.window_is_average);
        ioflow_write_u64(&rig.message, costs.squeeze_bytes);
        ioflow_write_u64(&rig.message, costs.turn_ns);
        ioflow_write_u32(&rig.message, 0);
    }
    ioflow_write_end(&rig.message, record);
}

void add_policy(const char *vm, service_call service) {
    add_rule((rule_call){.id = service.queue, .queue = service.queue, .vm = vm});
    add_service(service);
}

static void end_with_texts(size_t record, const char *first, const char *second, const char *third) {
    ioflow_write_text(&rig.message, text_of(first));
    ioflow_write_text(&rig.message, text_of(second));
    ioflow_write_text(&rig.message, text_of(third));
    ioflow_write_end(&rig.message, record);
}

void add_place(const char *root, const char *share, uint32_t flags) {
    size_t record = ioflow_write_record(&rig.message, IOFLOW_PLACE);
    ioflow_write_u32(&rig.message, flags);
    end_with_texts(record, root, share, share);
}

void add_host(const char *name, const char *account, const char *address, uint32_t flags) {
    size_t record = ioflow_write_record(&rig.message, IOFLOW_ENROLLED_HOST);
    ioflow_write_u32(&rig.message, flags);
    ioflow_write_text(&rig.message, text_of(name));
    ioflow_write_text(&rig.message, text_of(account));
    ioflow_write_u16(&rig.message, 1);
    ioflow_write_text(&rig.message, text_of(address));
    ioflow_write_end(&rig.message, record);
}

void add_disk(const char *path, const char *vm, const char *host) {
    end_with_texts(ioflow_write_record(&rig.message, IOFLOW_VM_DISK), path, vm, host);
}

ioflow_status send_bytes(const uint8_t *bytes, size_t length) {
    size_t reply_length = rig.transport != NULL
                              ? rig.transport(bytes, length)
                              : ioflow_control(rig.stage, bytes, length, rig.reply, sizeof rig.reply, rig.now_ns);
    rig.records = (ioflow_reader){rig.reply, reply_length, false};
    assert_int_equal(ioflow_read_u32(&rig.records), reply_length);
    ioflow_reader result;
    assert_int_equal(ioflow_read_record(&rig.records, &result), IOFLOW_RESULT);
    ioflow_status status = ioflow_read_u32(&result);
    rig.failed_call = ioflow_read_u32(&result);
    return status;
}

ioflow_status send_message(void) {
    assert_true(ioflow_write_end(&rig.message, 0));
    return send_bytes(rig.message.bytes, rig.message.length);
}

void commit(void) {
    assert_int_equal(send_message(), IOFLOW_OK);
}

ioflow_handle *open_handle(const char *vm, const char *path, ioflow_file *file) {
    ioflow_header header = {text_of(vm), text_of("X"), text_of(path), false};
    return ioflow_handle_open(rig.device, &header, file, rig.now_ns);
}

ioflow_status ask_for_stats(uint32_t flags, uint64_t queue, uint64_t first_flow) {
    begin_message(IOFLOW_GET_QUEUE_STATS);
    ioflow_write_u32(&rig.message, rig.device_id);
    ioflow_write_u32(&rig.message, flags);
    ioflow_write_u64(&rig.message, queue);
    ioflow_write_u64(&rig.message, first_flow);
    ioflow_write_end(&rig.message, first_record);
    return send_message();
}

static void read_counters(flow_report *flow, ioflow_reader *fields) {
    uint64_t *const counters[] = {&flow->requests[0], &flow->requests[1], &flow->requests[2],   &flow->amounts[0],
                                  &flow->amounts[1],  &flow->amounts[2],  &flow->released,      &flow->forced,
                                  &flow->cancelled,   &flow->past_size,   &flow->window_wait_ns};
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        *counters[i] = ioflow_read_u64(fields);
    }
    flow->gate_count = ioflow_read_u16(fields);
    for (size_t gate = 0; gate < flow->gate_count; gate++) {
        flow->gate_ids += ioflow_read_u64(fields);
        flow->gate_wait_ns += ioflow_read_u64(fields);
    }
    for (size_t histogram = 0; histogram < 2; histogram++) {
        flow->total_ns[histogram] = ioflow_read_u64(fields);
        for (size_t bin = 0, used = ioflow_read_u8(fields); bin < used; bin++) {
            flow->bins[histogram][bin] = ioflow_read_u32(fields);
        }
    }
}

bool text_is(ioflow_text text, const char *string) {
    return text.length == strlen(string) && memcmp(text.bytes, string, text.length) == 0;
}

bool find_report(const char *vm, flow_report *newest) {
    assert_int_equal(ask_for_stats(IOFLOW_STATS_UNCHANGED_TOO | IOFLOW_STATS_HISTOGRAMS, 0, 0), IOFLOW_OK);

    bool found = false;
    while (rig.records.left != 0) {
        ioflow_reader fields;
        if (ioflow_read_record(&rig.records, &fields) != IOFLOW_FLOW_STATS) {
            continue;
        }
        flow_report flow = {0};
        flow.id = ioflow_read_u64(&fields);
        flow.queue = ioflow_read_u64(&fields);
        ioflow_read_u64(&fields);
        flow.flags = ioflow_read_u32(&fields);
        ioflow_text flow_vm = ioflow_read_text(&fields);
        ioflow_text disk = ioflow_read_text(&fields);
        memcpy(flow.disk, disk.bytes, ioflow_min(disk.length, sizeof flow.disk - 1));
        flow.held = ioflow_read_u32(&fields);
        ioflow_read_u32(&fields);
        read_counters(&flow, &fields);
        ioflow_text host = ioflow_read_text(&fields);
        memcpy(flow.host, host.bytes, ioflow_min(host.length, sizeof flow.host - 1));
        flow.occupancy = ioflow_read_u64(&fields);
        flow.scans = ioflow_read_u64(&fields);
        flow.detections = ioflow_read_u64(&fields);
        flow.failed_scans = ioflow_read_u64(&fields);
        flow.written_bytes = ioflow_read_u64(&fields);
        flow.dropped = ioflow_read_u64(&fields);
        flow.hastened = ioflow_read_u64(&fields);
        flow.late = ioflow_read_u64(&fields);
        flow.late_ns = ioflow_read_u64(&fields);
        flow.late_held_ns = ioflow_read_u64(&fields);
        flow.disk_bytes = ioflow_read_u64(&fields);
        flow.would_hold = ioflow_read_u64(&fields);
        assert_true(!fields.failed && fields.left == 0);
        if (text_is(flow_vm, vm)) {
            *newest = flow;
            found = true;
        }
    }
    return found;
}

flow_report report_of(const char *vm) {
    flow_report newest = {0};
    assert_true(find_report(vm, &newest));
    return newest;
}

ioflow_status set_bypass(uint8_t on) {
    begin_message(IOFLOW_SET_BYPASS);
    ioflow_write_u8(&rig.message, on);
    ioflow_write_end(&rig.message, first_record);
    return send_message();
}
