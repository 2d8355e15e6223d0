/* Control codes: the tag, and those that move or change data with no read or write. */
#pragma once

#include "objects.h"

FLT_PREOP_CALLBACK_STATUS FLTAPI IofPreControl(_Inout_ PFLT_CALLBACK_DATA Data, _In_ PCFLT_RELATED_OBJECTS FltObjects,
                                               _Flt_CompletionContext_Outptr_ PVOID *CompletionContext);
