/* Reads, writes and flushes. */
#pragma once

#include "objects.h"

FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreTransfer(_Inout_ PFLT_CALLBACK_DATA Data, _In_ PCFLT_RELATED_OBJECTS FltObjects,
                                                _Flt_CompletionContext_Outptr_ PVOID *CompletionContext);
FLT_POSTOP_CALLBACK_STATUS FLTAPI IofPostTransfer(_Inout_ PFLT_CALLBACK_DATA Data,
                                                  _In_ PCFLT_RELATED_OBJECTS FltObjects,
                                                  _In_opt_ PVOID CompletionContext,
                                                  _In_ FLT_POST_OPERATION_FLAGS Flags);

/* Whether the request is on the never-delay list, and why. For a caller at APC_LEVEL or below. */
_Success_(return != FALSE)
BOOLEAN IofMustNotWait(_In_ const IOF_STAGE *Stage, _In_ PFLT_CALLBACK_DATA Data, _Out_ ioflow_bypass *Reason);
