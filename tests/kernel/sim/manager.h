/* What the parts of the simulated Filter Manager share. It holds one filter. */
#pragma once

#include "io.h"

typedef struct FLT_FILTER {
    const FLT_REGISTRATION *Registration;
    bool Filtering;
} FLT_FILTER;

/* The changing fields are under the volume's monitor. */
typedef struct FLT_INSTANCE {
    PFLT_VOLUME Volume;
    bool Active; /* New requests come to it. */
    bool TearingDown;
    long Callbacks; /* Those under way, and the requests that they have pended. */
    long WorkItems;
    LIST_ENTRY AwaitingPost;
    PFLT_CONTEXT Context;
} FLT_INSTANCE;

extern FLT_FILTER SimFilter;

FLT_RELATED_OBJECTS SimRelatedObjects(PFLT_INSTANCE Instance, SIM_FILE *File);

/* The request, which the driver must still own. */
SIM_IO *SimIoOf(PFLT_CALLBACK_DATA Data, const char *Routine);

/* Hands a request to its file system. */
void SimSendDown(SIM_IO *Io);

/* Calls the post-operation callback of one request that is still below with its own buffer, for a teardown. False if
 * there is none. */
bool SimDrainOne(PFLT_INSTANCE Instance);

/* Takes the instance's contexts off it and off its volume's files. */
void SimDeleteContexts(PFLT_INSTANCE Instance);
void SimDeleteFileContext(SIM_FILE *File);
bool SimContextsAreFreed(void *Unused);

void SimDereferenceFile(SIM_FILE *File);

/* Ends the open connections. The server port must be closed. */
void SimDisconnectPorts(void);

/* A hook for the host, as the filter registers. */
void SimFilterRegistering(PDRIVER_OBJECT Driver);
