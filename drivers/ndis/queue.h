/* A module's lock and timer, and the way out for what the core releases. */
#pragma once

#include "objects.h"

_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofQueueInitialize(_Inout_ IOF_MODULE *Module);
/* Waits for the timer's callback. Nothing may lock the module afterwards. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofQueueDelete(_Inout_ IOF_MODULE *Module);

_IRQL_raises_(DISPATCH_LEVEL)
_IRQL_saves_global_(Irql, Module)
VOID IofQueueLock(_Inout_ IOF_MODULE *Module);

/* Also sends down what is ready, and completes what is refused, unless another thread is doing so. */
_IRQL_requires_(DISPATCH_LEVEL)
_IRQL_restores_global_(Irql, Module)
VOID IofQueueUnlock(_Inout_ IOF_MODULE *Module);

/* For a caller that holds [control], or is sending already: leaves that work to the classifier. */
_IRQL_requires_(DISPATCH_LEVEL)
_IRQL_restores_global_(Irql, Module)
VOID IofQueueUnlockQuietly(_Inout_ IOF_MODULE *Module);

/* With no lock: marks packets that have departed and sends them down in order, with these flags besides their own. */
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofQueueTransmit(_Inout_ IOF_MODULE *Module, _Inout_ PLIST_ENTRY Packets, _In_ ULONG SendFlags);
