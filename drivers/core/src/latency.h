/*
 * Latency targets. A request is left alone until its slack is used up, and then takes the fast lane: it goes as if
 * it had the highest priority. All [device].
 */
#ifndef IOFLOW_LATENCY_H
#define IOFLOW_LATENCY_H

#include "model.h"

static inline bool ioflow_has_target(const ioflow_queue *queue) {
    return queue->service.latency.target_ns != 0;
}

/* For a flow that is ready: notes when its head comes to be at risk. */
void ioflow_latency_watch(ioflow_device *device, ioflow_flow *flow);

/* The same for each ready flow of a queue whose service has changed. */
void ioflow_latency_watch_queue(ioflow_device *device, ioflow_queue *queue);

bool ioflow_latency_at_risk(const ioflow_device *device, const ioflow_flow *flow);

/* Of the ready flows with a target, the one with the least slack left; or NULL. */
ioflow_flow *ioflow_latency_first(const ioflow_device *device);

/* Whether flows with no target have all in flight that they may. */
bool ioflow_latency_squeezes(const ioflow_device *device);

/* Call as the request goes down, and as it completes. */
void ioflow_latency_note_release(ioflow_device *device, const ioflow_request *request);
void ioflow_latency_note_completion(ioflow_device *device, const ioflow_request *request);

#endif
