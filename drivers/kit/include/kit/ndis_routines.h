/* What the network driver imports from NDIS. It is used as routines.h is. */
#pragma once

UINT NdisGetVersion(VOID);
NDIS_STATUS NdisFRegisterFilterDriver(PDRIVER_OBJECT Driver, NDIS_HANDLE Context,
                                      NDIS_FILTER_DRIVER_CHARACTERISTICS *Characteristics, NDIS_HANDLE *Handle);
VOID NdisFDeregisterFilterDriver(NDIS_HANDLE Handle);
NDIS_STATUS NdisRegisterDeviceEx(NDIS_HANDLE Driver, NDIS_DEVICE_OBJECT_ATTRIBUTES *Attributes, PDEVICE_OBJECT *Device,
                                 NDIS_HANDLE *Handle);
VOID NdisDeregisterDeviceEx(NDIS_HANDLE Handle);

NDIS_STATUS NdisFSetAttributes(NDIS_HANDLE Filter, NDIS_HANDLE Context, NDIS_FILTER_ATTRIBUTES *Attributes);
NDIS_STATUS NdisFGetOptionalSwitchHandlers(NDIS_HANDLE Filter, NDIS_SWITCH_CONTEXT *Switch,
                                           NDIS_SWITCH_OPTIONAL_HANDLERS *Handlers);
NDIS_STATUS NdisFNetPnPEvent(NDIS_HANDLE Filter, PNET_PNP_EVENT_NOTIFICATION Notification);

VOID NdisFSendNetBufferLists(NDIS_HANDLE Filter, PNET_BUFFER_LIST Lists, NDIS_PORT_NUMBER Port, ULONG Flags);
VOID NdisFSendNetBufferListsComplete(NDIS_HANDLE Filter, PNET_BUFFER_LIST Lists, ULONG Flags);
VOID NdisFCancelSendNetBufferLists(NDIS_HANDLE Filter, PVOID CancelId);

NDIS_HANDLE NdisAllocateNetBufferListPool(NDIS_HANDLE Filter, NET_BUFFER_LIST_POOL_PARAMETERS *Parameters);
VOID NdisFreeNetBufferListPool(NDIS_HANDLE Pool);
NDIS_HANDLE NdisAllocateNetBufferPool(NDIS_HANDLE Filter, NET_BUFFER_POOL_PARAMETERS *Parameters);
VOID NdisFreeNetBufferPool(NDIS_HANDLE Pool);
PNET_BUFFER_LIST NdisAllocateNetBufferList(NDIS_HANDLE Pool, USHORT ContextSize, USHORT ContextBackFill);
VOID NdisFreeNetBufferList(PNET_BUFFER_LIST List);
PNET_BUFFER NdisAllocateNetBuffer(NDIS_HANDLE Pool, PMDL Chain, ULONG Offset, SIZE_T Length);
VOID NdisFreeNetBuffer(PNET_BUFFER Buffer);
VOID NdisCopySendNetBufferListInfo(PNET_BUFFER_LIST To, PNET_BUFFER_LIST From);

NDIS_STATUS NdisAllocateCloneOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request, UINT Tag,
                                        PNDIS_OID_REQUEST *Clone);
VOID NdisFreeCloneOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Clone);
NDIS_STATUS NdisFOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request);
VOID NdisFOidRequestComplete(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request, NDIS_STATUS Status);
VOID NdisFCancelOidRequest(NDIS_HANDLE Filter, PVOID RequestId);
