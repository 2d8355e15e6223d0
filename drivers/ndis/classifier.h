/*
 * A module's thread. Packets come at DISPATCH_LEVEL, where [control] cannot be taken; so this opens the core's handle
 * for each new connection, and closes those of old ones.
 */
#pragma once

#include "objects.h"

_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofClassifierStart(_Inout_ IOF_MODULE *Module);

/* For a module that has no packets. Ends the thread if there is one, and frees every source and connection. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofClassifierStop(_Inout_ IOF_MODULE *Module);

/* [device] Has a new packet wait until its connection is classified, or drops it if too many of its source's do. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofClassifierAwait(_Inout_ IOF_MODULE *Module, _Inout_ IOF_PACKET *Packet);
