/* Classification: from a handle's names to its flows. */
#ifndef IOFLOW_HANDLE_H
#define IOFLOW_HANDLE_H

#include "model.h"

/* [control] Classifies every handle again, and moves held requests to their handles' new flows. */
void ioflow_handles_reclassify(ioflow_device *device, uint64_t now_ns);

#endif
