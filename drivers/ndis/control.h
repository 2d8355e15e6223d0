/* The control device, \\.\IOFlowNet, for administrators and SYSTEM only. docs/network-driver.md describes its use. */
#pragma once

#include "objects.h"

#define IOF_CONTROL_CODE(Function)                                                                                     \
    CTL_CODE(FILE_DEVICE_NETWORK, Function, METHOD_BUFFERED, FILE_READ_ACCESS | FILE_WRITE_ACCESS)
#define IOF_IOCTL_CALL IOF_CONTROL_CODE(0x900)
#define IOF_IOCTL_EVENTS IOF_CONTROL_CODE(0x901)

_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofControlStart(_In_ NDIS_HANDLE Driver);
/* Does nothing if it has not started. Windows unloads no driver while a handle to its device is open. */
_IRQL_requires_(PASSIVE_LEVEL)
VOID IofControlStop(VOID);
