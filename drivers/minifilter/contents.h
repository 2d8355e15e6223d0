/* What a scan needs from its file, read through the caller's own file object and below this filter. */
#pragma once

#include "objects.h"

/* A local file system lets a driver read through any file object. An SMB server checks the open's access. */
static inline BOOLEAN IofCanRead(_In_ const IOF_HANDLE *Handle) {
    return !Handle->WriteOnly || Handle->Volume->Stage != &IofDriver.Client;
}

/* -1 if it is not known. */
_IRQL_requires_(PASSIVE_LEVEL)
LONGLONG IofSizeOfFile(_In_ const IOF_HANDLE *Handle, _In_ PFILE_OBJECT File);

/* The offset, the length and the buffer are whole pages. *Read is short at the end of the file. */
_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofReadPages(_In_ const IOF_HANDLE *Handle, _In_ PFILE_OBJECT File, _In_ ULONG64 Offset,
                      _Out_writes_bytes_to_(Length, *Read) PUCHAR Buffer, _In_ ULONG Length, _Out_ PULONG Read);
