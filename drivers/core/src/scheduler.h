/*
 * Who gets the device's window, among flows under their ceilings: queues whose floors are behind, then requests
 * at risk of missing their latency target, then the highest priority, then weighted fair order. A queue's flows take
 * turns by device time. Whoever holds the device's turn (turn.h) comes before them all. All [device].
 */
#ifndef IOFLOW_SCHEDULER_H
#define IOFLOW_SCHEDULER_H

#include "model.h"

void ioflow_scheduler_add(ioflow_device *device, ioflow_flow *flow);
void ioflow_scheduler_remove(ioflow_device *device, ioflow_flow *flow);

/* Whether nobody else wants the window, and the request fits. Then ioflow_scheduler_pass charges it as if it had
 * queued. */
bool ioflow_scheduler_is_clear(const ioflow_device *device, const ioflow_flow *flow, const ioflow_request *request);
void ioflow_scheduler_pass(ioflow_device *device, ioflow_flow *flow, ioflow_request *request);

/* The flow whose head may go down now, or NULL. */
ioflow_flow *ioflow_scheduler_choose(ioflow_device *device);

/* Whether a ready flow's head takes the fast lane. */
bool ioflow_scheduler_is_fast(const ioflow_device *device, const ioflow_flow *flow);

/* When that choice may change with no completion; or IOFLOW_NEVER. */
uint64_t ioflow_scheduler_wake_time_ns(const ioflow_device *device);

/*
 * Charges the chosen flow's head to its queue. Until ioflow_scheduler_end_service the queue keeps its place, so a
 * flow that is removed and added again in between does not count as coming back from idle.
 */
void ioflow_scheduler_begin_service(ioflow_device *device, ioflow_flow *flow);
void ioflow_scheduler_end_service(ioflow_device *device, ioflow_queue *queue);

/* Gives a floor in device time back what a request has not used of `paid_ns`. */
void ioflow_scheduler_refund(ioflow_device *device, const ioflow_request *request, uint32_t paid_ns);

void ioflow_scheduler_set_service(ioflow_device *device, ioflow_queue *queue, const ioflow_service *service);

#endif
