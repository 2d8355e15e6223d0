/* Token buckets: ceilings in three currencies, shared fairly by the flows that draw on them. All [device]. */
#ifndef IOFLOW_BUCKET_H
#define IOFLOW_BUCKET_H

#include "model.h"

/* A rate of 0 is unlimited. Debt carries over as tokens. */
void ioflow_bucket_set_rates(ioflow_device *device, ioflow_bucket *bucket, const uint64_t rates[IOFLOW_CURRENCIES]);

/* Whether a newcomer may pay now: there is no debt, and nobody is ahead of it. */
bool ioflow_bucket_open(const ioflow_device *device, const ioflow_bucket *bucket);

void ioflow_gate_pay(ioflow_device *device, ioflow_gate *gate, const ioflow_request *request);
void ioflow_gate_join(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow);
void ioflow_gate_leave(ioflow_device *device, ioflow_gate *gate, ioflow_flow *flow);

#endif
