/* Ties a handle to the device that governs its file, and tells the core whose handle it is. */
#pragma once

#include "objects.h"

typedef enum IOF_PLACING {
    IofPlaceOpenFile,
    /* Before a create: the share may not exist, so it gets no device. */
    IofPlaceBeforeCreate
} IOF_PLACING;

/*
 * For a handle that is described: applies the stage's present directory to it. If the file server should be told
 * whose handle this is, `Tag` gets that SID; otherwise it is left as it was.
 */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS
IofBindingPlace(_Inout_ IOF_HANDLE *Handle, _In_ IOF_PLACING Placing, _Inout_updates_z_(IOF_SID_CHARS) CHAR *Tag);

/* Notes a client stage's tag, for the next placing. STATUS_ACCESS_DENIED unless an enrolled host opened the handle. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofBindingSetTag(_Inout_ IOF_HANDLE *Handle, _In_ ioflow_text Sid);

/* For a handle that nothing refers to any more. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofBindingsFree(_Inout_ IOF_HANDLE *Handle);
