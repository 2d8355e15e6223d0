/* TraceLogging events from a driver's one provider. Each driver's page in docs/ lists them. */
#pragma once

#include <ntifs.h>

#include <ioflow.h>

typedef enum IOF_LEVEL { IofError = 2, IofWarning = 3, IofInformation = 4, IofVerbose = 5 } IOF_LEVEL;

/* The id is made from the name by the usual hash, so that tools also find the provider as *NAME. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofTraceStart(_In_ const GUID *Provider, _In_z_ const CHAR *Name);
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofTraceStop(VOID);

/* Every event has the same three fields. Its name has at most 32 characters. */
VOID IofTrace(_In_ IOF_LEVEL Level, _In_z_ const CHAR *Name, _In_ NTSTATUS Status, _In_ ioflow_text Subject,
              _In_ ioflow_text Detail);

/* The same, with no subject and no detail. */
VOID IofTraceStatus(_In_ IOF_LEVEL Level, _In_z_ const CHAR *Name, _In_ NTSTATUS Status);
