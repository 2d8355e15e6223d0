#include "latency.h"

#define AVERAGED_REQUESTS 8

static uint64_t at_risk_from_ns(const ioflow_flow *flow) {
    const ioflow_latency *latency = &flow->queue->service.latency;
    uint64_t slack_ns = latency->slack_ns[flow->head->operation == IOFLOW_READ ? 0 : 1];
    if (slack_ns == latency->target_ns) {
        return flow->head->submitted_ns + IOFLOW_LONGEST_NS;
    }
    uint64_t transfer_ns = (uint64_t)latency->ns_per_kb * (flow->head->length / 1024);
    return flow->head->submitted_ns + slack_ns - ioflow_min(slack_ns, transfer_ns);
}

void ioflow_latency_watch(ioflow_device *device, ioflow_flow *flow) {
    ioflow_heap_remove(&device->by_risk, &flow->by_risk);
    if (ioflow_has_target(flow->queue)) {
        ioflow_heap_insert(&device->by_risk, &flow->by_risk, at_risk_from_ns(flow));
    }
}

void ioflow_latency_watch_queue(ioflow_device *device, ioflow_queue *queue) {
    ioflow_heap unseen = queue->ready_flows;
    queue->ready_flows.top = NULL;
    while (unseen.top != NULL) {
        ioflow_flow *flow = IOFLOW_CONTAINER(unseen.top, ioflow_flow, waiting);
        ioflow_heap_remove(&unseen, &flow->waiting);
        ioflow_heap_insert(&queue->ready_flows, &flow->waiting, flow->waiting.key);
        ioflow_latency_watch(device, flow);
    }
}

bool ioflow_latency_at_risk(const ioflow_device *device, const ioflow_flow *flow) {
    return ioflow_has_target(flow->queue) && flow->by_risk.key <= device->now_ns;
}

ioflow_flow *ioflow_latency_first(const ioflow_device *device) {
    return device->by_risk.top != NULL ? IOFLOW_CONTAINER(device->by_risk.top, ioflow_flow, by_risk) : NULL;
}

bool ioflow_latency_squeezes(const ioflow_device *device) {
    return device->settings.squeeze_bytes != 0 && device->untargeted_bytes >= device->settings.squeeze_bytes;
}

static void average(uint64_t *recent_ns, uint64_t sample_ns) {
    *recent_ns = (*recent_ns * (AVERAGED_REQUESTS - 1) + sample_ns) / AVERAGED_REQUESTS;
}

void ioflow_latency_note_release(ioflow_device *device, const ioflow_request *request) {
    /* What waited for a ceiling or a scanner says nothing of the device. */
    if (!request->high_priority && request->flow->gate_count == 0 && request->scan == NULL) {
        average(&device->recent_wait_ns, device->now_ns - request->submitted_ns);
    }
}

void ioflow_latency_note_completion(ioflow_device *device, const ioflow_request *request) {
    ioflow_flow *flow = request->flow;
    uint64_t latency_ns = device->now_ns - request->submitted_ns;
    average(&device->recent_below_ns, device->now_ns - request->since_ns);
    if (ioflow_has_target(flow->queue) && latency_ns > flow->queue->service.latency.target_ns) {
        flow->counters.late++;
        flow->counters.late_ns += latency_ns;
        flow->counters.late_held_ns += request->since_ns - request->submitted_ns;
    }
}
