/* The driver's one stage: the core's host interface, and its devices. */
#pragma once

#include "objects.h"

_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofStageStart(VOID);
/* Its modules must be gone. Does nothing if it has not started. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofStageStop(VOID);

/* "adapter" or "switch". */
ioflow_text IofShareOf(_In_ const IOF_MODULE *Module);

/* The device's id comes from a name that Windows keeps over reboots, and its location from the one that people see. */
_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofStageNameDevice(_Inout_ IOF_MODULE *Module, _In_ const UNICODE_STRING *Name,
                               _In_ const UNICODE_STRING *FriendlyName);

_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofStageAddDevice(_Inout_ IOF_MODULE *Module);

/* After this no control message reaches the module. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofStageWithdrawDevice(_Inout_ IOF_MODULE *Module);
