/* The communication port, for administrators and SYSTEM only. docs/stage-api.md describes its use. */
#pragma once

#include "objects.h"

#define IOF_PORT_NAME L"\\IOFlowPort"
#define IOF_PORT_VERSION 1

typedef enum IOF_PURPOSE { IofForCalls, IofForEvents, IofForScans } IOF_PURPOSE;

/* What a slave passes as it connects. */
typedef struct IOF_GREETING {
    ULONG Version;
    ULONG Role;
    ULONG Purpose;
} IOF_GREETING;

_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofPortStart(VOID);

/* Takes no more connections. Those that are open end with FltUnregisterFilter, and IofPortFree comes after that. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofPortStop(VOID);
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofPortFree(VOID);
