/* A device's window: how much may be in flight. All under the device lock. */
#ifndef IOFLOW_WINDOW_H
#define IOFLOW_WINDOW_H

#include "model.h"

bool ioflow_window_admits(const ioflow_device *device, const ioflow_request *request);
void ioflow_window_enter(ioflow_device *device, const ioflow_request *request);
void ioflow_window_leave(ioflow_device *device, const ioflow_request *request);

/* When a window that is shut opens with no completion; or IOFLOW_NEVER. */
uint64_t ioflow_window_opens_ns(const ioflow_device *device);

#endif
