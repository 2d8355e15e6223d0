/*
 * Turns, for a device whose time is divided. A sequential stream is cheap only while nobody else's requests come
 * between its own, so it has the device to itself for a turn, and is waited for while it has requests in flight. So is
 * a deep random flow while its floor is being served. All [device].
 */
#ifndef IOFLOW_TURN_H
#define IOFLOW_TURN_H

#include "model.h"

/* With turns, a few requests out of order are still sequential: a host's threads can reorder them. */
bool ioflow_turn_is_near(const ioflow_device *device, const ioflow_request *request, uint64_t offset);

/* Whether the holder of the turn is still using it well. If not, the scheduler ends it. */
bool ioflow_turn_is_used(const ioflow_device *device);

/* For a head that is about to be served. Prices it by what went down before it, and may begin a turn. */
void ioflow_turn_note_service(ioflow_device *device, ioflow_flow *flow);

/* Counts its work. Returns whether it came back too soon to have reached the medium. */
bool ioflow_turn_note_completion(ioflow_device *device, const ioflow_request *request);

#endif
