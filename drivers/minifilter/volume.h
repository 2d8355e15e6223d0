/* Which volumes the driver attaches to, and how it leaves them.  */
#pragma once

#include "objects.h"

NTSTATUS FLTAPI IofVolumeSetup(_In_ PCFLT_RELATED_OBJECTS FltObjects, _In_ FLT_INSTANCE_SETUP_FLAGS Flags,
                               _In_ DEVICE_TYPE DeviceType, _In_ FLT_FILESYSTEM_TYPE FileSystem);
NTSTATUS FLTAPI IofVolumeQueryTeardown(_In_ PCFLT_RELATED_OBJECTS FltObjects,
                                       _In_ FLT_INSTANCE_QUERY_TEARDOWN_FLAGS Flags);
VOID FLTAPI IofVolumeTeardownStart(_In_ PCFLT_RELATED_OBJECTS FltObjects, _In_ FLT_INSTANCE_TEARDOWN_FLAGS Reason);
VOID FLTAPI IofVolumeTeardownComplete(_In_ PCFLT_RELATED_OBJECTS FltObjects, _In_ FLT_INSTANCE_TEARDOWN_FLAGS Reason);
VOID FLTAPI IofVolumeCleanup(_In_ PFLT_CONTEXT Context, _In_ FLT_CONTEXT_TYPE ContextType);

/*
 * Once a teardown has begun, cleanups go around the instance, and could overtake the writes that it has pended. So an
 * unload calls this first, and a detach does the same in its query.
 */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofVolumesLeave(_Inout_ IOF_STAGE *Stage);

/* Needs no context, so it works at any IRQL. */
IOF_STAGE *IofStageOf(_In_ PCFLT_RELATED_OBJECTS FltObjects);
