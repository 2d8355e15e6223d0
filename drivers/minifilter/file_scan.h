/* The scan of a whole file, as it is opened and as it is closed after writing. The calling thread waits for it. */
#pragma once

#include "objects.h"

/*
 * Scans once for a handle, as soon as it is routed; a tag can bring that about after the create. Returns the status to
 * deny the open with, which the handle's reads and writes get too. Needs IofMayIssueIo.
 */
_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofScanAtOpen(_Inout_ IOF_HANDLE *Handle, _In_ PFILE_OBJECT File);

/* A cleanup cannot fail, so a detection only raises its alert. Needs IofMayIssueIo. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofScanAtClose(_Inout_ IOF_HANDLE *Handle, _In_ PFILE_OBJECT File);
