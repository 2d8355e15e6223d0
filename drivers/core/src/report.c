/* getQueueInfo and getQueueStats. */
#include "backlog.h"
#include "calls.h"
#include "registry.h"
#include "route.h"

#define MORE_RECORD_LENGTH 14
/* Keeps one flow's record within the smallest reply. */
#define GATES_REPORTED 1024

static uint32_t features_of(const ioflow_host *host) {
    uint32_t common =
        IOFLOW_FEATURE_LATENCY | IOFLOW_FEATURE_DEVICE_TIME | IOFLOW_FEATURE_OBSERVE | IOFLOW_FEATURE_BYPASS;
    return common | (host->offer_scan != NULL ? IOFLOW_FEATURE_ROUTES : 0) |
           (host->role == IOFLOW_ROLE_NETWORK ? IOFLOW_FEATURE_MARKS : 0);
}

void ioflow_get_queue_info(ioflow_stage *stage, ioflow_writer *reply) {
    const ioflow_host *host = &stage->host;
    size_t record = ioflow_write_record(reply, IOFLOW_STAGE_INFO);
    ioflow_write_u16(reply, IOFLOW_WIRE_VERSION);
    ioflow_write_u8(reply, (uint8_t)host->role);
    ioflow_write_u32(reply, host->role == IOFLOW_ROLE_NETWORK
                                ? IOFLOW_MATCH_VM | IOFLOW_MATCH_CONNECTION
                                : IOFLOW_MATCH_VM | IOFLOW_MATCH_SHARE | IOFLOW_MATCH_FILE | IOFLOW_MATCH_DISK |
                                      IOFLOW_MATCH_HOST);
    ioflow_write_u64(reply, host->timer_tick_ns);
    ioflow_write_u32(reply, stage->device_count);
    ioflow_write_u16(reply, ioflow_hop_count(stage));
    for (uint16_t hop = 0; hop < ioflow_hop_count(stage); hop++) {
        ioflow_write_text(reply, ioflow_hop_name(stage, hop));
    }
    ioflow_write_text(reply, (ioflow_text)IOFLOW_TEXT(IOFLOW_RELEASE));
    ioflow_write_u32(reply, features_of(host));
    ioflow_write_u8(reply, stage->bypassing ? 1 : 0);
    ioflow_write_end(reply, record);
    for (ioflow_link *link = stage->devices.next; link != &stage->devices; link = link->next) {
        const ioflow_device *device = IOFLOW_CONTAINER(link, ioflow_device, in_stage);
        record = ioflow_write_record(reply, IOFLOW_DEVICE_INFO);
        ioflow_write_u32(reply, device->id);
        ioflow_write_text(reply, device->share);
        ioflow_write_text(reply, device->location);
        ioflow_write_end(reply, record);
    }
}

static void write_work(ioflow_writer *reply, const ioflow_device *device) {
    ioflow_write_u64(reply, device->work.saturated_ns);
    ioflow_write_u64(reply, device->work.run_starts);
    ioflow_write_u64(reply, device->work.cache_hits);
    ioflow_write_u8(reply, (uint8_t)device->settings.costs.point_count);
    for (size_t point = 0; point < device->settings.costs.point_count; point++) {
        for (size_t cost_class = 0; cost_class < IOFLOW_COST_CLASSES; cost_class++) {
            ioflow_write_u64(reply, device->work.weights[point][cost_class]);
        }
    }
}

static void write_device(ioflow_writer *reply, const ioflow_device *device) {
    size_t record = ioflow_write_record(reply, IOFLOW_DEVICE_STATS);
    ioflow_write_u64(reply, device->now_ns);
    ioflow_write_u32(reply, device->held);
    ioflow_write_u32(reply, device->in_flight);
    ioflow_write_u32(reply, (uint32_t)device->rules.by_id.count);
    ioflow_write_u32(reply, (uint32_t)device->queues.count);
    ioflow_write_u8(reply, IOFLOW_BYPASS_REASONS);
    for (size_t reason = 0; reason < IOFLOW_BYPASS_REASONS; reason++) {
        ioflow_write_u64(reply, device->bypassed[reason]);
    }
    ioflow_write_u64(reply, device->held != 0 ? device->recent_wait_ns : 0);
    ioflow_write_u64(reply, device->recent_below_ns);
    ioflow_write_u64(reply, device->first_report_ns);
    if (device->settings.turn_ns != 0) {
        write_work(reply, device);
    }
    ioflow_write_end(reply, record);
}

static void write_histogram(ioflow_writer *reply, const ioflow_histogram *histogram, bool with_bins) {
    uint8_t used = with_bins ? IOFLOW_HISTOGRAM_BINS : 0;
    while (used > 0 && histogram->bins[used - 1] == 0) {
        used--;
    }
    ioflow_write_u64(reply, histogram->total_ns);
    ioflow_write_u8(reply, used);
    for (size_t bin = 0; bin < used; bin++) {
        ioflow_write_u32(reply, histogram->bins[bin]);
    }
}

static bool write_flow(ioflow_writer *reply, const ioflow_flow *flow, bool histograms) {
    const ioflow_counters *counters = &flow->counters;
    size_t record = ioflow_write_record(reply, IOFLOW_FLOW_STATS);
    ioflow_write_u64(reply, flow->id);
    ioflow_write_u64(reply, flow->queue->by_id.key);
    ioflow_write_u64(reply, flow->created_ns);
    ioflow_write_u32(reply, flow->flags);
    ioflow_write_text(reply, flow->vm);
    ioflow_write_text(reply, flow->disk);
    ioflow_write_u32(reply, flow->held);
    ioflow_write_u32(reply, flow->in_flight);
    for (size_t operation = 0; operation < IOFLOW_RULED_OPERATIONS; operation++) {
        ioflow_write_u64(reply, counters->requests[operation]);
    }
    for (size_t currency = 0; currency < IOFLOW_CURRENCIES; currency++) {
        ioflow_write_u64(reply, counters->amounts[currency]);
    }
    ioflow_write_u64(reply, counters->released);
    ioflow_write_u64(reply, counters->forced);
    ioflow_write_u64(reply, counters->cancelled);
    ioflow_write_u64(reply, counters->past_size);
    ioflow_write_u64(reply, counters->window_wait_ns);
    uint16_t gate_count = (uint16_t)ioflow_min(flow->gate_count, GATES_REPORTED);
    ioflow_write_u16(reply, gate_count);
    for (size_t gate = 0; gate < gate_count; gate++) {
        ioflow_write_u64(reply, flow->gates[gate].bucket->by_id.key);
        ioflow_write_u64(reply, flow->gates[gate].waited_ns);
    }
    write_histogram(reply, &counters->held, histograms);
    write_histogram(reply, &counters->below, histograms);
    ioflow_write_text(reply, flow->host);
    ioflow_write_u64(reply, counters->occupancy);
    ioflow_write_u64(reply, counters->scans);
    ioflow_write_u64(reply, counters->detections);
    ioflow_write_u64(reply, counters->failed_scans);
    ioflow_write_u64(reply, counters->written_bytes);
    ioflow_write_u64(reply, counters->dropped);
    ioflow_write_u64(reply, counters->hastened);
    ioflow_write_u64(reply, counters->late);
    ioflow_write_u64(reply, counters->late_ns);
    ioflow_write_u64(reply, counters->late_held_ns);
    ioflow_write_u64(reply, flow->disk_bytes);
    ioflow_write_u64(reply, counters->would_hold);
    return ioflow_write_end(reply, record);
}

/* False when the reply is full. */
static bool report_flow(ioflow_writer *reply, const ioflow_device *device, ioflow_flow *flow, uint32_t flags) {
    bool histograms = (flags & IOFLOW_STATS_HISTOGRAMS) != 0;
    bool news = flow->changed || flow->held != 0 || flow->in_flight != 0 || (histograms && flow->histograms_changed) ||
                flow->disk_bytes != flow->reported_bytes;
    if (!news && (flags & IOFLOW_STATS_UNCHANGED_TOO) == 0) {
        return true;
    }
    ioflow_backlog_book_wait(device, flow);
    if (!write_flow(reply, flow, histograms)) {
        return false;
    }
    flow->changed = false;
    flow->reported_bytes = flow->disk_bytes;
    flow->histograms_changed = !histograms;
    return true;
}

ioflow_status ioflow_get_queue_stats(ioflow_stage *stage, ioflow_reader *fields, ioflow_writer *reply,
                                     uint64_t now_ns) {
    ioflow_device *device = ioflow_device_find(stage, ioflow_read_u32(fields));
    uint32_t flags = ioflow_read_u32(fields);
    uint64_t queue_id = ioflow_read_u64(fields);
    uint64_t first_flow = ioflow_read_u64(fields);
    if (fields->failed) {
        return IOFLOW_MALFORMED;
    }
    if (device == NULL) {
        return IOFLOW_NO_SUCH_DEVICE;
    }
    device->first_report_ns = device->first_report_ns != 0 ? device->first_report_ns : now_ns;
    ioflow_flows_sweep(device, now_ns);
    ioflow_device_lock(device, now_ns);
    if (first_flow == 0) {
        device->raised_events = 0;
    }
    write_device(reply, device);
    ioflow_device_unlock(device);

    size_t capacity = reply->capacity;
    reply->capacity -= (size_t)ioflow_min(MORE_RECORD_LENGTH, capacity - reply->length);
    const ioflow_flow *left_out = NULL;
    for (ioflow_link *link = device->flows.next; link != &device->flows && left_out == NULL; link = link->next) {
        ioflow_flow *flow = IOFLOW_CONTAINER(link, ioflow_flow, in_device);
        if (flow->id >= first_flow && ((flags & IOFLOW_STATS_ONE_QUEUE) == 0 || flow->queue->by_id.key == queue_id)) {
            ioflow_device_lock(device, now_ns);
            left_out = report_flow(reply, device, flow, flags) ? NULL : flow;
            ioflow_device_unlock(device);
        }
    }
    reply->capacity = capacity;
    if (left_out != NULL) {
        size_t record = ioflow_write_record(reply, IOFLOW_MORE_STATS);
        ioflow_write_u64(reply, left_out->id);
        ioflow_write_end(reply, record);
    }
    return IOFLOW_OK;
}
