/* A flow's held requests, and the way of its head: the wait for a rule, each gate, the depth limit. All [device]. */
#ifndef IOFLOW_BACKLOG_H
#define IOFLOW_BACKLOG_H

#include "model.h"

/* Whether a new request would be ready at once, and alone in its queue. */
bool ioflow_backlog_is_clear(const ioflow_device *device, const ioflow_flow *flow);

void ioflow_backlog_add(ioflow_device *device, ioflow_flow *flow, ioflow_request *request);
void ioflow_backlog_remove(ioflow_device *device, ioflow_request *request);

/* Removes a request out of turn, with a debt at the gates that it has not passed. */
void ioflow_backlog_force(ioflow_device *device, ioflow_request *request);

ioflow_request *ioflow_backlog_oldest(const ioflow_flow *flow);

/* Moves on every flow whose wait is over. */
void ioflow_backlog_run_timers(ioflow_device *device);

/* Call when the flow's requests in flight have fallen, or the limit on them has risen. */
void ioflow_backlog_check_depth(ioflow_device *device, ioflow_flow *flow);

/* Books the time since the flow's last change of state to whatever it is waiting for. */
void ioflow_backlog_book_wait(const ioflow_device *device, ioflow_flow *flow);

#endif
