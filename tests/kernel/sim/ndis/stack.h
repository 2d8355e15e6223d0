/* What the parts of the simulated NDIS share. A module's filter handle is its adapter. */
#pragma once

#include "network.h"

typedef struct SIM_NDIS_DRIVER {
    PDRIVER_OBJECT Object; /* NULL while none is registered. */
    NDIS_HANDLE Context;
    NDIS_FILTER_DRIVER_CHARACTERISTICS Handlers;
} SIM_NDIS_DRIVER;

extern SIM_NDIS_DRIVER SimNdisDriver;

/* Around a call into a module that may meet its detach. False, and no call may be made, if it has none. */
bool SimEnterModule(SIM_ADAPTER *Adapter);
void SimLeaveModule(SIM_ADAPTER *Adapter);

void SimCheckHeader(const NDIS_OBJECT_HEADER *Header, UCHAR Type, UCHAR Revision, USHORT Size, const char *Routine);
#define SIM_HEADER_IS(Object, Type, Revision, Size) SimCheckHeader(&(Object)->Header, Type, Revision, Size, __func__)

/* Does the list's offloads, and gives its frames to the tap. */
void SimTransmit(const SIM_ADAPTER *Adapter, const NET_BUFFER_LIST *List);

/* The switch's answer to a query, or NDIS_STATUS_NOT_SUPPORTED. */
NDIS_STATUS SimQuerySwitch(SIM_ADAPTER *Switch, PNDIS_OID_REQUEST Request);
