/* What a module learns of a Hyper-V switch: its name, and who is on each port. */
#pragma once

#include "objects.h"

FILTER_OID_REQUEST IofOidRequest;

/* At the attach. Sets Module->Switch, unless the module is on an adapter. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofSwitchDetect(_Inout_ IOF_MODULE *Module);

/* At the first restart. Names the module, and surveys the ports if the switch is active already. */
_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofSwitchDescribe(_Inout_ IOF_MODULE *Module);

/* For the classifier, in case a port was missed for want of memory. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofSwitchRetrySurvey(_Inout_ IOF_MODULE *Module);

/* Asks an active switch for its ports. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofSwitchSurvey(_Inout_ IOF_MODULE *Module);
