/* The steps of holding a request that the queues and the scanners' detour share. All under the device lock. */
#ifndef IOFLOW_HOLDING_H
#define IOFLOW_HOLDING_H

#include "model.h"

/* Lists it for its hold limit. */
void ioflow_holding_begin(ioflow_device *device, ioflow_request *request);
void ioflow_holding_end(ioflow_device *device, ioflow_request *request);

/* Works out what it costs. */
void ioflow_holding_price(ioflow_device *device, ioflow_request *request);

/* Puts a request that is held, and has its price, into its flow. */
void ioflow_holding_queue(ioflow_device *device, ioflow_request *request);

/* ioflow_next gives it up ahead of its turn. */
void ioflow_holding_make_overdue(ioflow_device *device, ioflow_request *request);

#endif
