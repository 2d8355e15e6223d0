/* A program's side of the network driver's control device, on Linux. Under Wine, devices and IRPs are Wine's own. */
#pragma once

#include "executive.h"

typedef struct SIM_IRP SIM_IRP;

/* For the calling thread's process. The path is a symbolic link's name, and what may follow it. */
NTSTATUS SimOpenDevice(const char *Path, PFILE_OBJECT *File);
/* Sends the cleanup, which must end the file's requests, and the close. */
void SimCloseDevice(PFILE_OBJECT File);

/* A buffered request that has not started. */
SIM_IRP *SimPrepareControl(PFILE_OBJECT File, ULONG Code, const void *Input, ULONG Length, ULONG Capacity);
void SimStartControl(SIM_IRP *Irp);
bool SimControlHasEnded(void *Irp);
void SimCancelControl(SIM_IRP *Irp);
/* Waits for the request, and frees it. */
NTSTATUS SimEndControl(SIM_IRP *Irp, void *Output, PULONG Returned);
