/*
 * Marks DSCP and 802.1p. The sender's bytes are not ours to change: TCP may send them again, and a guest can see them.
 * So a marked packet goes down as a clone, which has a private copy of each frame's headers and shares the rest.
 */
#pragma once

#include "objects.h"

/* Makes the module's pools. IofMarkStop frees whichever there are. */
_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofMarkStart(_Inout_ IOF_MODULE *Module);
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofMarkStop(_Inout_ IOF_MODULE *Module);

/* NULL when out of memory. The original must stay here until the clone has ended. */
_IRQL_requires_max_(DISPATCH_LEVEL)
PNET_BUFFER_LIST IofMarkedClone(_In_ const IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST Original,
                                _In_ ioflow_mark Mark);

/* Frees a clone that has been completed, and returns its original with the outcome. */
_IRQL_requires_max_(DISPATCH_LEVEL)
PNET_BUFFER_LIST IofEndClone(_In_ const IOF_MODULE *Module, _In_ PNET_BUFFER_LIST Clone);
