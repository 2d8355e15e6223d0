/* The names of files and volumes, in the directory's form (ioflow_directory.h). */
#pragma once

#include "objects.h"

/* `Data` is the create, before or after it has gone down; or NULL for a file that is open. Needs IofMayIssueIo. */
_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS IofPathOfFile(_In_ const IOF_VOLUME *Volume, _In_opt_ PFLT_CALLBACK_DATA Data, _In_ PFILE_OBJECT File,
                       _Out_ ioflow_path *Path);

_IRQL_requires_(PASSIVE_LEVEL)
NTSTATUS
IofPathOfVolume(_In_ const IOF_STAGE *Stage, _In_ PFLT_VOLUME Volume, _Out_ ioflow_path *Path);

/* Takes an empty path too. */
_IRQL_requires_max_(DISPATCH_LEVEL)
VOID IofPathFree(_Inout_ ioflow_path *Path);

/* For an open file on MUP, which also serves WebDAV, NFS and Remote Desktop's drives. */
_IRQL_requires_max_(APC_LEVEL)
NTSTATUS IofIsOnSmb(_In_ PFILE_OBJECT File, _Out_ PBOOLEAN IsOnSmb);
