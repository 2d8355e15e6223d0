/* A Hyper-V switch: its NICs, what it tells its extensions, and the routines that it gives them. */
#include <stdlib.h>

#include "stack.h"

/* A later Windows has longer elements, and may start them further on. */
#define FIRST_NIC_OFFSET 32
#define NIC_BYTES (sizeof(NDIS_SWITCH_NIC_PARAMETERS) + 16)

static NDIS_STATUS AllocateContext(NDIS_SWITCH_CONTEXT Switch, PNET_BUFFER_LIST List) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_LIST *Own = (SIM_LIST *)List;
    SimRequire(Own->Pool != NULL && !Own->HasForwardingContext && List->SourceHandle == Switch,
               "a forwarding context is allocated twice, or for a list without the filter's handle");
    Own->HasForwardingContext = !SimInjectsFault();
    return Own->HasForwardingContext ? NDIS_STATUS_SUCCESS : NDIS_STATUS_RESOURCES;
}

static VOID FreeContext(NDIS_SWITCH_CONTEXT Switch, PNET_BUFFER_LIST List) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(((SIM_LIST *)List)->HasForwardingContext, "freeing a forwarding context that is not there");
    ((SIM_LIST *)List)->HasForwardingContext = false;
}

static NDIS_STATUS CopyInfo(NDIS_SWITCH_CONTEXT Switch, PNET_BUFFER_LIST To, PNET_BUFFER_LIST From, UINT32 Flags) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(((SIM_LIST *)To)->HasForwardingContext && Flags == 0,
               "copying to a list with no forwarding context, or with destinations on the way in");
    if (SimInjectsFault()) {
        return NDIS_STATUS_RESOURCES;
    }
    NdisCopySendNetBufferListInfo(To, From);
    NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(To)->SourcePortId =
        NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(From)->SourcePortId;
    return NDIS_STATUS_SUCCESS;
}

static VOID ReportDrops(NDIS_SWITCH_CONTEXT Switch, PUNICODE_STRING Guid, PUNICODE_STRING Name,
                        NDIS_SWITCH_PORT_ID Port, UINT32 Flags, UINT32 Count, PNET_BUFFER_LIST Lists,
                        PUNICODE_STRING Reason) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    for (; Lists != NULL; Lists = Lists->Next, Count--) {
        SIM_PACKET *Packet = (SIM_PACKET *)Lists;
        SimRequire(Packet->Send.Port == Port && !Packet->ReportedAsDropped,
                   "a drop is reported twice, or on another port");
        Packet->ReportedAsDropped = true;
    }
    SimRequire(Count == 0 && Flags == NDIS_SWITCH_REPORT_FILTERED_NBL_FLAGS_IS_INCOMING, "a bad report of drops");
}

NDIS_STATUS NdisFGetOptionalSwitchHandlers(NDIS_HANDLE Filter, NDIS_SWITCH_CONTEXT *Switch,
                                           NDIS_SWITCH_OPTIONAL_HANDLERS *Handlers) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SIM_HEADER_IS(Handlers, NDIS_OBJECT_TYPE_SWITCH_OPTIONAL_HANDLERS, 1,
                  NDIS_SIZEOF_SWITCH_OPTIONAL_HANDLERS_REVISION_1);
    if (!((SIM_ADAPTER *)Filter)->IsSwitch) {
        return NDIS_STATUS_NOT_SUPPORTED;
    }
    *Switch = Filter;
    Handlers->AllocateNetBufferListForwardingContext = AllocateContext;
    Handlers->FreeNetBufferListForwardingContext = FreeContext;
    Handlers->CopyNetBufferListInfo = CopyInfo;
    Handlers->ReportFilteredNetBufferLists = ReportDrops;
    return NDIS_STATUS_SUCCESS;
}

static void SetString(IF_COUNTED_STRING *String, const char *Text) {
    UNICODE_STRING Unicode = SimUnicode(Text);
    memcpy(String->String, Unicode.Buffer, String->Length = Unicode.Length);
    free(Unicode.Buffer);
}

static void ListNics(const SIM_ADAPTER *Switch, NDIS_SWITCH_NIC_ARRAY *Array) {
    *Array = (NDIS_SWITCH_NIC_ARRAY){Array->Header, 0, FIRST_NIC_OFFSET, Switch->NicCount, NIC_BYTES};
    for (ULONG Index = 0; Index < Switch->NicCount; Index++) {
        *NDIS_SWITCH_NIC_AT_ARRAY_INDEX(Array, Index) = Switch->Nics[Index];
    }
}

NDIS_STATUS SimQuerySwitch(SIM_ADAPTER *Switch, PNDIS_OID_REQUEST Request) {
    NDIS_OID Oid = Request->DATA.QUERY_INFORMATION.Oid;
    PVOID Buffer = Request->DATA.QUERY_INFORMATION.InformationBuffer;
    if (Oid != OID_SWITCH_PARAMETERS && Oid != OID_SWITCH_NIC_ARRAY) {
        return NDIS_STATUS_NOT_SUPPORTED;
    }
    SimCheckHeader(Buffer, NDIS_OBJECT_TYPE_DEFAULT, 1, sizeof(NDIS_SWITCH_NIC_ARRAY), "a query of the switch");
    host_enter(&Switch->Monitor);
    SimRequire(Oid == OID_SWITCH_PARAMETERS || !Switch->Inactive, "a switch is asked for its NICs before it is active");
    UINT Needed = Oid == OID_SWITCH_PARAMETERS ? sizeof(NDIS_SWITCH_PARAMETERS)
                                               : FIRST_NIC_OFFSET + Switch->NicCount * (UINT)NIC_BYTES;
    bool Fits = Request->DATA.QUERY_INFORMATION.InformationBufferLength >= Needed;
    Request->DATA.QUERY_INFORMATION.BytesNeeded = Needed;
    if (Fits && Oid == OID_SWITCH_PARAMETERS) {
        NDIS_SWITCH_PARAMETERS *Parameters = Buffer;
        SetString(&Parameters->SwitchName, Switch->Name);
        SetString(&Parameters->SwitchFriendlyName, Switch->FriendlyName);
        Parameters->IsActive = !Switch->Inactive;
    } else if (Fits) {
        ListNics(Switch, Buffer);
    }
    host_leave(&Switch->Monitor);
    return Fits ? NDIS_STATUS_SUCCESS : NDIS_STATUS_INVALID_LENGTH;
}

/* A notification takes effect whatever an extension answers. */
static void Notify(SIM_ADAPTER *Switch, NDIS_OID Oid, NDIS_SWITCH_NIC_PARAMETERS *Nic) {
    NDIS_OID_REQUEST Request = {.RequestType = NdisRequestSetInformation,
                                .DATA.SET_INFORMATION = {Oid, Nic, sizeof *Nic}};
    if (!Switch->Inactive) {
        (void)SimRequestOid(Switch, &Request);
    }
}

void SimConnectNic(SIM_ADAPTER *Switch, NDIS_SWITCH_PORT_ID Port, int Type, const char *VmName) {
    NDIS_SWITCH_NIC_PARAMETERS Nic = {.PortId = Port, .NicType = Type, .NicState = NdisSwitchNicStateConnected};
    SetString(&Nic.VmName, VmName);
    host_enter(&Switch->Monitor);
    SimRequire(Switch->NicCount < SIM_MOST_NICS, "the test connects too many NICs");
    Switch->Nics[Switch->NicCount++] = Nic;
    host_leave(&Switch->Monitor);
    Notify(Switch, OID_SWITCH_NIC_CONNECT, &Nic);
}

void SimDisconnectNic(SIM_ADAPTER *Switch, NDIS_SWITCH_PORT_ID Port) {
    host_enter(&Switch->Monitor);
    ULONG Index = 0;
    while (Switch->Nics[Index].PortId != Port) {
        SimRequire(++Index < Switch->NicCount, "the test disconnects a NIC that is not there");
    }
    NDIS_SWITCH_NIC_PARAMETERS Nic = Switch->Nics[Index];
    Switch->Nics[Index] = Switch->Nics[--Switch->NicCount];
    host_leave(&Switch->Monitor);
    Nic.NicState = NdisSwitchNicStateDisconnected;
    Notify(Switch, OID_SWITCH_NIC_DISCONNECT, &Nic);
}

void SimActivateSwitch(SIM_ADAPTER *Switch) {
    host_enter(&Switch->Monitor);
    Switch->Inactive = false;
    host_leave(&Switch->Monitor);
    SimNotify(Switch, NetEventSwitchActivate, 0);
}
