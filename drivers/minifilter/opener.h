/* Who opened a file, and from where. */
#pragma once

#include "objects.h"

/* An account that cannot be found out is left empty. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofOpenerOfCreate(_In_ PFLT_CALLBACK_DATA Data, _Inout_ IOF_OPENER *Opener);

/* For a file whose create the driver has missed. `Process` has issued a request on that. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofOpenerOfProcess(_In_opt_ PEPROCESS Process, _Inout_ IOF_OPENER *Opener);

/* CSVFS opens files below itself for requests that the instance on CSVFS has governed already. */
_IRQL_requires_max_(APC_LEVEL)
BOOLEAN IofIsCsvDownLevelOpen(_In_ PFLT_CALLBACK_DATA Data);
