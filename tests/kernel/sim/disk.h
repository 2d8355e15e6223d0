/* A file system in memory, on a device that serves its requests in the order in which they come. */
#pragma once

#include "io.h"

/* Every file exists, and has this size. */
#define SIM_FILE_BYTES 0x100000U

PFLT_VOLUME SimMountDisk(const char *Name, FLT_FILESYSTEM_TYPE Type);

/* The time for each 8 KB of a request, by the host's clock. HOST_FOREVER stalls the device until the next call. */
void SimSetDiskSpeed(PFLT_VOLUME Volume, uint64_t ServiceNs);

/* While this is set, a thread that sends a read or a write to the volume is blocked there. */
void SimBlockCallers(PFLT_VOLUME Volume, bool Blocked);

/* How many control codes have reached the file system. */
long SimControlsSeen(PFLT_VOLUME Volume);
