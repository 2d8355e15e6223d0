/*
 * The lives of devices. A device exists for each declared place on an attached volume and, above the SMB client, for
 * each share in use. A retired device holds nothing and is out of the slave's sight; it lasts until its handles close.
 */
#pragma once

#include "objects.h"

/* [control] The place's device, with no new reference; NULL if it has none. */
_IRQL_requires_max_(APC_LEVEL)
IOF_DEVICE *IofDeviceFind(_In_ IOF_STAGE *Stage, _In_ const ioflow_place *Place);

/* [control] NULL when out of memory, or past the limit on undeclared devices, which any user can cause to be made. */
_IRQL_requires_max_(APC_LEVEL)
IOF_DEVICE *IofDeviceCreate(_In_ const IOF_VOLUME *Volume, _In_ const ioflow_place *Place, _In_ BOOLEAN Declared);

/* The last reference waits for the device's timer. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofDeviceDereference(_Inout_ IOF_DEVICE *Device);

/* [directory] and [control] Follows a change of directory or of volumes. FALSE if a device could not be made. */
_IRQL_requires_max_(APC_LEVEL)
BOOLEAN IofDevicesReconcile(_Inout_ IOF_STAGE *Stage);

/* [control] Retires the undeclared devices that have had no handle for two minutes. */
_IRQL_requires_max_(APC_LEVEL)
VOID IofDevicesRetireUnused(_Inout_ IOF_STAGE *Stage);
