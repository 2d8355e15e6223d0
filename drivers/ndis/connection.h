/* A source's table of connections. All of it is [device]. */
#pragma once

#include "frame.h"

/* Finds or makes the frame's connection, and references it. NULL when out of memory. */
_IRQL_requires_(DISPATCH_LEVEL)
IOF_CONNECTION *IofConnectionOf(_In_ const IOF_MODULE *Module, _Inout_ IOF_SOURCE *Source, _In_ const IOF_FRAME *Frame);

_IRQL_requires_(DISPATCH_LEVEL)
VOID IofConnectionDereference(_In_ const IOF_MODULE *Module, _Inout_ IOF_CONNECTION *Connection);

/* Takes out an idle connection that is old, or past its source's limit, or of a retired source. NULL if none is. */
_IRQL_requires_(DISPATCH_LEVEL)
IOF_CONNECTION *IofConnectionEvict(_In_ const IOF_MODULE *Module, _Inout_ IOF_SOURCE *Source);

/* Frees a connection that was never classified, unless something refers to it. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofConnectionDiscard(_In_ IOF_CONNECTION *Connection);
