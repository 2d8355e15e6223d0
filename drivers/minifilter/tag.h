/*
 * How a client stage tells the server stage who opened a handle (IOFlow, section 5). The SMB server passes this code on
 * only if it is in its FsctlAllowList.
 */
#pragma once

#include "objects.h"

#define IOF_FSCTL_TAG CTL_CODE(FILE_DEVICE_FILE_SYSTEM, 0x949, METHOD_BUFFERED, FILE_ANY_ACCESS) /* 0x92524 */
#define IOF_TAG_VERSION 1

/* A later version may add fields at the end. */
typedef struct IOF_TAG {
    ULONG Version;
    CHAR Sid[IOF_SID_CHARS]; /* Terminated. */
} IOF_TAG;

/* A detection at the server becomes the handle's refusal, and at the create so does a failed scan. After any other
 * failure the server goes by its map of files to VMs. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofTagSend(_Inout_ IOF_HANDLE *Handle, _In_ PFILE_OBJECT File, _In_z_ const CHAR *Sid, _In_ BOOLEAN AtCreate);

/* Returns the status to complete the request with. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofTagReceive(_In_ PCFLT_RELATED_OBJECTS FltObjects, _In_ PFLT_CALLBACK_DATA Data);
