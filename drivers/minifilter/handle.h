/*
 * The context of an open file. It is described and placed at its create. Where the driver has missed that, or the
 * directory has changed, or a tag is due again, the next request has a worker thread refresh it, and does not wait.
 */
#pragma once

#include "objects.h"

/* A context that is not yet set on its file. NULL on failure. */
_IRQL_requires_max_(APC_LEVEL)
IOF_HANDLE *IofHandleAllocate(_In_ PCFLT_RELATED_OBJECTS FltObjects);

VOID FLTAPI IofHandleCleanup(_In_ PFLT_CONTEXT Context, _In_ FLT_CONTEXT_TYPE ContextType);

/* Describes the handle if need be, places it and tags it. `Data` is its create, or NULL. Needs IofMayIssueIo. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofHandleResolve(_Inout_ IOF_HANDLE *Handle, _In_opt_ PFLT_CALLBACK_DATA Data, _In_ PFILE_OBJECT File);

/* For the SMB server's creates that did not say so themselves. Not for use in a create. */
VOID IofHandleNoteOrigin(_Inout_ IOF_HANDLE *Handle, _In_ PFILE_OBJECT File);

/*
 * The referenced handle and the binding for a request; or NULL, when no device governs the file. A request that passes
 * only because its handle is not resolved yet is counted.
 */
_IRQL_requires_max_(APC_LEVEL)
_Success_(return != NULL)
IOF_HANDLE *IofHandleOfRequest(_In_ PCFLT_RELATED_OBJECTS FltObjects, _In_ PFLT_CALLBACK_DATA Data,
                               _Outptr_ IOF_BINDING **Binding);
