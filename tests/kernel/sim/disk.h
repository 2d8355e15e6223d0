/* A file system in memory, on a device that serves its requests in the order in which they come. */
#pragma once

#include "io.h"

/* Every file exists, and has this size. */
#define SIM_FILE_BYTES 0x100000U

PFLT_VOLUME SimMountDisk(const char *Name, FLT_FILESYSTEM_TYPE Type);

/* The time for each 8 KB of a request, by the host's clock. HOST_FOREVER stalls the device until the next call. */
void SimSetDiskSpeed(PFLT_VOLUME Volume, uint64_t ServiceNs);

/* Until the next call, a thread that sends a request for this file is blocked in the file system. NULL for none. */
void SimBlockCallers(PFLT_VOLUME Volume, const SIM_FILE *File);

/* Until the next call, this file's requests are parked, as if for an oplock. NULL for none. */
void SimPark(PFLT_VOLUME Volume, const SIM_FILE *File);

/* How many control codes have reached the file system. */
long SimControlsSeen(PFLT_VOLUME Volume);

/* From now on a query gives this size for a file on a disk. What it holds stays the same. */
void SimReportSize(const SIM_FILE *File, LONGLONG Bytes);
