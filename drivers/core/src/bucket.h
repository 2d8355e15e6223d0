/* Token buckets: ceilings in three currencies, shared fairly by the flows that draw on them. All [device]. */
#ifndef IOFLOW_BUCKET_H
#define IOFLOW_BUCKET_H

#include "model.h"

/* A rate of 0 is unlimited. Debt carries over as tokens. */
void ioflow_bucket_set_rates(ioflow_device *device, ioflow_bucket *bucket, const uint64_t rates[IOFLOW_CURRENCIES]);

/* Whether a newcomer may pay now: there is no debt to repay, and nobody is ahead of it. */
bool ioflow_bucket_open(const ioflow_device *device, const ioflow_bucket *bucket);

/* Only when the bucket is open. */
void ioflow_gate_pay(ioflow_device *device, ioflow_gate *gate, const ioflow_request *request);

/* The same two, for all of a flow's gates at once. */
bool ioflow_gates_open(const ioflow_device *device, const ioflow_flow *flow);
void ioflow_gates_pay(ioflow_device *device, ioflow_flow *flow, const ioflow_request *request);

/* Settles the difference between what a request paid and what it has turned out to cost. Only device time can rise. */
void ioflow_gate_settle(ioflow_device *device, ioflow_gate *gate, const uint32_t paid[IOFLOW_CURRENCIES],
                        const ioflow_request *request);

/*
 * For a forced release. The debt is the flow's own, of one hold limit at most, and sends it back among the bucket's
 * other flows. In the bucket it would shut them all out for as long as one flow is too deep for its ceiling.
 */
void ioflow_gate_owe(const ioflow_device *device, ioflow_gate *gate, const ioflow_request *request);

void ioflow_gate_join(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow);
void ioflow_gate_leave(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow);

#endif
