/* The test's side of the simulated executive: the clock, processes, the registry and the trace. */
#pragma once

#include "verifier.h"

/* The driver's clock. Stopped, it moves only when it is advanced, so that a test decides when a request is due. */
uint64_t SimNowNs(void);
void SimStopClock(void);
void SimAdvanceClock(uint64_t SpanNs);

/* A process is its own token. Neither is ever freed. */
typedef struct EPROCESS {
    ULONG Id; /* Not 0, which is how a file object starts. */
    char Sid[192];
    bool IsAdministrator;
} EPROCESS;

extern EPROCESS SimSystem;
PEPROCESS SimCurrentProcess(void);

/* Runs the routine on a system worker thread. */
void SimDefer(void (*Routine)(void *), void *Context);

/* The one value under the driver's Parameters. Under Wine the registry is Wine's. */
void SimSetParameter(const char *Name, ULONG Type, ULONG Value);

/* How many events of this name and status the driver has traced. */
long SimTraced(const char *Name, NTSTATUS Status);

/* Takes UTF-8 of the Basic Multilingual Plane. The caller frees the buffer. */
UNICODE_STRING SimUnicode(const char *Text);
bool SimUnicodeIs(const UNICODE_STRING *String, const char *Text);
