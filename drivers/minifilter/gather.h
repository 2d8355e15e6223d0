/*
 * Gets a routed write the bytes that lie on each side of it. They are read from the file: by the writer, if it waits
 * anyway, and otherwise by worker threads. Where the file cannot be read, the handle's own last bytes stand in.
 */
#pragma once

#include "scan.h"

/* [device] After a write's submission. TRUE if the caller, who waits, must call IofGather once it has unlocked. */
_IRQL_requires_(DISPATCH_LEVEL)
BOOLEAN IofGatherBegin(_Inout_ IOF_HANDLE *Handle, _Inout_ IOF_BINDING *Binding, _In_ PFILE_OBJECT File,
                       _Inout_ IOF_SCAN *Scan, _In_ BOOLEAN Waits);

_IRQL_requires_(PASSIVE_LEVEL)
VOID IofGather(_In_ const IOF_HANDLE *Handle, _Inout_ IOF_DEVICE *Device, _In_ PFILE_OBJECT File,
               _Inout_ IOF_SCAN *Scan);
