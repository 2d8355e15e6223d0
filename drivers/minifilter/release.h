/* The threads that send pended requests down. Timers and completions run at DISPATCH_LEVEL, where that is not allowed.
 */
#pragma once

#include "objects.h"

/* Lower drivers run on these threads and may block them, so no one device gets more than a few. */
#define IOF_RELEASE_THREADS 16
#define IOF_THREADS_PER_DEVICE 4

_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofReleaseStart(VOID);

/* Waits for the threads that have started, if any. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofReleaseStop(VOID);

/* [device] Has one thread call IofQueueServe. The device must not be waiting for one already. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofReleaseCall(_Inout_ IOF_DEVICE *Device);
