/* A routed request, from its submission until it joins its queue or is denied. All under the device lock. */
#ifndef IOFLOW_SCANS_H
#define IOFLOW_SCANS_H

#include "ioflow_scan.h"
#include "model.h"

typedef enum ioflow_answer {
    IOFLOW_ANSWER_NONE,
    IOFLOW_ANSWER_CLEAN,
    IOFLOW_ANSWER_FOUND,
    IOFLOW_ANSWER_FAILED
} ioflow_answer;

const ioflow_route *ioflow_scan_route(const ioflow_request *request);

/* For a request that is held, and has a scan and a route. */
void ioflow_scan_begin(ioflow_device *device, ioflow_request *request);

/* The next scan for a hop, with a new id; or NULL. Flows take turns by bytes. */
ioflow_scan *ioflow_scan_take(ioflow_device *device, uint8_t hop);

/* NULL if it is no longer waiting for that answer. */
ioflow_scan *ioflow_scan_find_taken(ioflow_device *device, uint64_t id);
void ioflow_scan_answer(ioflow_device *device, ioflow_scan *scan, ioflow_answer answer);

/* Fails every hop that the request has yet to pass. */
void ioflow_scan_give_up(ioflow_device *device, ioflow_request *request);

/* For a request that is cancelled. */
void ioflow_scan_withdraw(ioflow_device *device, ioflow_request *request);

/* After a handle's flows or routes have changed. */
void ioflow_scans_reroute(ioflow_handle *handle);

#endif
