/* The test's side of the simulated NDIS: adapters and Hyper-V switches, and the one filter that may be on them. */
#pragma once

#include "packets.h"

#define SIM_MOST_NICS 8

typedef enum SIM_MODULE_STATE {
    SimDetached,
    SimAttaching,
    SimPaused,
    SimRestarting,
    SimRunning,
    SimPausing,
    SimDetaching
} SIM_MODULE_STATE;

struct SIM_ADAPTER {
    /* Set by the test. */
    const char *Name;
    const char *FriendlyName;
    int Medium;
    bool IsSwitch;
    bool Inactive;      /* A switch that has yet to be activated. */
    bool PendsOids;     /* It completes them on another thread. */
    atomic_bool Stalls; /* It keeps what it is sent, until SimCompleteSends. */
    /* Gets each frame as it would be on the wire, after the offloads. */
    void (*Tap)(const UCHAR *Frame, ULONG Length);

    _Atomic SIM_MODULE_STATE State;
    atomic_long Arrivals;   /* Lists that have reached the miniport. */
    PVOID CancelledRequest; /* The id of the last OID request that was cancelled there. */

    /* NDIS's own. */
    NDIS_HANDLE Context;
    atomic_long Calls; /* Into the module, which a detach waits for. */
    atomic_long SendsBegun;
    atomic_long SendsEnded;
    atomic_long Outstanding; /* Lists that the filter has been given and has not completed. */
    atomic_long Below;
    atomic_long Pauses;
    PNDIS_OID_REQUEST _Atomic Request;
    NDIS_STATUS RequestStatus;
    bool PassedEvent;
    SIM_ADAPTER *Next;
    /* Under the monitor. */
    host_monitor Monitor;
    LIST_ENTRY Kept;
    NDIS_SWITCH_NIC_PARAMETERS Nics[SIM_MOST_NICS];
    ULONG NicCount;
};

/* Adapters are never removed. The filter is attached to the new one and restarted, if it is loaded. */
void SimAddAdapter(SIM_ADAPTER *Adapter);

/* These four, and the OID requests, come from one thread at a time. A restart that fails leaves the module paused. */
NDIS_STATUS SimAttachModule(SIM_ADAPTER *Adapter);
NDIS_STATUS SimRestartModule(SIM_ADAPTER *Adapter);
void SimPauseModule(SIM_ADAPTER *Adapter);
/* Pauses it first, if it is running. */
void SimDetachModule(SIM_ADAPTER *Adapter);
/* A PnP event, with the value in its buffer. */
void SimNotify(SIM_ADAPTER *Adapter, int Event, LONG Value);

/* As one chain, at the calling thread's IRQL. With no module they go straight to the wire. */
void SimSend(SIM_ADAPTER *Adapter, SIM_PACKET *const *Packets, size_t Count);
void SimCancelSends(SIM_ADAPTER *Adapter, PVOID CancelId);
/* Transmits the oldest that the miniport keeps, and completes them as one chain. Returns how many. */
size_t SimCompleteSends(SIM_ADAPTER *Adapter, size_t Most, NDIS_STATUS Status);

/* Waits for the answer. The miniport answers a query that it does not know with the OID itself. */
NDIS_STATUS SimRequestOid(SIM_ADAPTER *Adapter, PNDIS_OID_REQUEST Request);
void SimCancelOid(SIM_ADAPTER *Adapter, PVOID RequestId);

/* `VmName` is a VM's id, as Hyper-V gives it. */
void SimConnectNic(SIM_ADAPTER *Switch, NDIS_SWITCH_PORT_ID Port, int Type, const char *VmName);
void SimDisconnectNic(SIM_ADAPTER *Switch, NDIS_SWITCH_PORT_ID Port);
void SimActivateSwitch(SIM_ADAPTER *Switch);
