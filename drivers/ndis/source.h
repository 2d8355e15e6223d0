/* A module's sources, by switch port. An adapter's one source has port 0. */
#pragma once

#include "objects.h"

/* [device] */
_IRQL_requires_(DISPATCH_LEVEL)
IOF_SOURCE *IofSourceFind(_In_ const IOF_MODULE *Module, _In_ NDIS_SWITCH_PORT_ID Port);

/* Does nothing if the port has a source. `Vm` is a VM's SID, or empty. */
_IRQL_requires_max_(DISPATCH_LEVEL)
NDIS_STATUS IofSourceAdd(_Inout_ IOF_MODULE *Module, _In_ NDIS_SWITCH_PORT_ID Port, _In_ BOOLEAN External,
                         _In_z_ const CHAR *Vm);

/* Drops the packets that are kept for the port's source, if it has one. */
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofSourceRetire(_Inout_ IOF_MODULE *Module, _In_ NDIS_SWITCH_PORT_ID Port);
