/* NDIS's types and the macros that read them, for x64. */
#pragma once

#include "ndis_constants.h"
#include "types.h"

typedef int NDIS_STATUS;
typedef PVOID NDIS_HANDLE, NDIS_SWITCH_CONTEXT;
typedef ULONG NDIS_PORT_NUMBER, NDIS_OID;
typedef UINT32 NDIS_SWITCH_PORT_ID;
typedef struct NDIS_FILTER_PAUSE_PARAMETERS *PNDIS_FILTER_PAUSE_PARAMETERS;
typedef struct NDIS_FILTER_RESTART_PARAMETERS *PNDIS_FILTER_RESTART_PARAMETERS;

typedef struct NDIS_OBJECT_HEADER {
    UCHAR Type;
    UCHAR Revision;
    USHORT Size;
} NDIS_OBJECT_HEADER;

typedef struct NET_BUFFER {
    struct NET_BUFFER *Next;
    PMDL CurrentMdl;
    ULONG CurrentMdlOffset;
    ULONG POINTER_ALIGNMENT DataLength;
    PMDL MdlChain;
    ULONG DataOffset;
    ULONG_PTR Unused[4];
    PVOID ProtocolReserved[6];
} NET_BUFFER, *PNET_BUFFER;

typedef struct NET_BUFFER_LIST {
    struct NET_BUFFER_LIST *Next;
    PNET_BUFFER FirstNetBuffer;
    PVOID Context;
    struct NET_BUFFER_LIST *ParentNetBufferList;
    ULONG_PTR Unused[11];
    NDIS_HANDLE SourceHandle;
    ULONG NblFlags;
    LONG ChildRefCount;
    ULONG Flags;
    NDIS_STATUS Status;
    PVOID NetBufferListInfo[MaxNetBufferListInfo];
} NET_BUFFER_LIST, *PNET_BUFFER_LIST;

typedef union NDIS_TCP_IP_CHECKSUM_NET_BUFFER_LIST_INFO {
    struct {
        ULONG IsIPv4 : 1;
        ULONG IsIPv6 : 1;
        ULONG TcpChecksum : 1;
        ULONG UdpChecksum : 1;
        ULONG IpHeaderChecksum : 1;
        ULONG Reserved : 11;
        ULONG TcpHeaderOffset : 10;
    } Transmit;
    PVOID Value;
} NDIS_TCP_IP_CHECKSUM_NET_BUFFER_LIST_INFO;

typedef union NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO {
    struct {
        ULONG MSS : 20;
        ULONG TcpHeaderOffset : 10;
        ULONG Type : 1;
        ULONG IPVersion : 1;
    } LsoV2Transmit;
    struct {
        ULONG TcpPayload : 30;
        ULONG Type : 1;
    } LsoV1TransmitComplete;
    PVOID Value;
} NDIS_TCP_LARGE_SEND_OFFLOAD_NET_BUFFER_LIST_INFO;

typedef union NDIS_NET_BUFFER_LIST_8021Q_INFO {
    struct {
        UINT32 UserPriority : 3;
        UINT32 CanonicalFormatId : 1;
        UINT32 VlanId : 12;
    } TagHeader;
    PVOID Value;
} NDIS_NET_BUFFER_LIST_8021Q_INFO;

typedef union NDIS_SWITCH_FORWARDING_DETAIL_NET_BUFFER_LIST_INFO {
    ULONG64 AsUINT64;
    struct {
        UINT32 NumAvailableDestinations : 16;
        UINT32 SourcePortId : 16;
        UINT32 SourceNicIndex : 8;
        UINT32 Reserved1 : 2;
        UINT32 IsPacketDataSafe : 1;
        UINT32 SafePacketDataSize : 12;
    };
} NDIS_SWITCH_FORWARDING_DETAIL_NET_BUFFER_LIST_INFO;

#define NET_BUFFER_LIST_INFO(List, Id) ((List)->NetBufferListInfo[Id])
#define NDIS_GET_NET_BUFFER_LIST_CANCEL_ID(List) NET_BUFFER_LIST_INFO(List, NetBufferListCancelId)
#define NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(List)                                                                 \
    ((NDIS_SWITCH_FORWARDING_DETAIL_NET_BUFFER_LIST_INFO *)&NET_BUFFER_LIST_INFO(List, SwitchForwardingDetail))

typedef struct NET_BUFFER_LIST_POOL_PARAMETERS {
    NDIS_OBJECT_HEADER Header;
    UCHAR ProtocolId;
    BOOLEAN fAllocateNetBuffer;
    USHORT ContextSize;
    ULONG PoolTag;
    ULONG DataSize;
} NET_BUFFER_LIST_POOL_PARAMETERS;

typedef struct NET_BUFFER_POOL_PARAMETERS {
    NDIS_OBJECT_HEADER Header;
    ULONG PoolTag;
    ULONG DataSize;
} NET_BUFFER_POOL_PARAMETERS;

typedef struct NDIS_OID_REQUEST {
    NDIS_OBJECT_HEADER Header;
    int RequestType;
    NDIS_PORT_NUMBER PortNumber;
    UINT Timeout;
    PVOID RequestId;
    NDIS_HANDLE RequestHandle;
    union {
        struct {
            NDIS_OID Oid;
            PVOID InformationBuffer;
            UINT InformationBufferLength;
            union {
                UINT BytesWritten;
                UINT BytesRead;
            };
            UINT BytesNeeded;
        } QUERY_INFORMATION, SET_INFORMATION;
        ULONG_PTR Others[5];
    } DATA;
    ULONG_PTR Unused[18];
    UCHAR SourceReserved[16];
    UCHAR SupportedRevision;
} NDIS_OID_REQUEST, *PNDIS_OID_REQUEST;

typedef struct NET_PNP_EVENT_NOTIFICATION {
    NDIS_OBJECT_HEADER Header;
    NDIS_PORT_NUMBER PortNumber;
    struct {
        int NetEvent;
        PVOID Buffer;
        ULONG BufferLength;
    } NetPnPEvent;
} NET_PNP_EVENT_NOTIFICATION, *PNET_PNP_EVENT_NOTIFICATION;

typedef struct IF_COUNTED_STRING {
    USHORT Length;
    WCHAR String[257];
} IF_COUNTED_STRING;

typedef struct NDIS_SWITCH_PARAMETERS {
    NDIS_OBJECT_HEADER Header;
    ULONG Flags;
    IF_COUNTED_STRING SwitchName;
    IF_COUNTED_STRING SwitchFriendlyName;
    UINT32 NumSwitchPorts;
    BOOLEAN IsActive;
} NDIS_SWITCH_PARAMETERS;

typedef struct NDIS_SWITCH_NIC_PARAMETERS {
    NDIS_OBJECT_HEADER Header;
    ULONG Flags;
    IF_COUNTED_STRING NicName;
    IF_COUNTED_STRING NicFriendlyName;
    NDIS_SWITCH_PORT_ID PortId;
    USHORT NicIndex;
    int NicType;
    int NicState;
    IF_COUNTED_STRING VmName;
    IF_COUNTED_STRING VmFriendlyName;
    ULONG Unused[30];
} NDIS_SWITCH_NIC_PARAMETERS;

typedef struct NDIS_SWITCH_NIC_ARRAY {
    NDIS_OBJECT_HEADER Header;
    ULONG Flags;
    USHORT FirstElementOffset;
    ULONG NumElements;
    ULONG ElementSize;
} NDIS_SWITCH_NIC_ARRAY;

#define NDIS_SWITCH_NIC_AT_ARRAY_INDEX(Array, Index)                                                                   \
    ((NDIS_SWITCH_NIC_PARAMETERS *)((PUCHAR)(Array) + (Array)->FirstElementOffset +                                    \
                                    (SIZE_T)(Array)->ElementSize * (Index)))

typedef struct NDIS_SWITCH_OPTIONAL_HANDLERS {
    NDIS_OBJECT_HEADER Header;
    NDIS_STATUS (*AllocateNetBufferListForwardingContext)(NDIS_SWITCH_CONTEXT, PNET_BUFFER_LIST);
    VOID (*FreeNetBufferListForwardingContext)(NDIS_SWITCH_CONTEXT, PNET_BUFFER_LIST);
    PVOID Unused[5];
    NDIS_STATUS (*CopyNetBufferListInfo)(NDIS_SWITCH_CONTEXT, PNET_BUFFER_LIST, PNET_BUFFER_LIST, UINT32);
    PVOID AlsoUnused[4];
    VOID(*ReportFilteredNetBufferLists)
    (NDIS_SWITCH_CONTEXT, PUNICODE_STRING, PUNICODE_STRING, NDIS_SWITCH_PORT_ID, UINT32, UINT32, PNET_BUFFER_LIST,
     PUNICODE_STRING);
    PVOID StillUnused[2];
} NDIS_SWITCH_OPTIONAL_HANDLERS;

typedef struct NDIS_FILTER_ATTACH_PARAMETERS {
    ULONG_PTR Unused[4];
    PUNICODE_STRING BaseMiniportInstanceName;
    PUNICODE_STRING BaseMiniportName;
    ULONG_PTR AlsoUnused[3];
    int MiniportMediaType;
} NDIS_FILTER_ATTACH_PARAMETERS, *PNDIS_FILTER_ATTACH_PARAMETERS;

typedef struct NDIS_FILTER_ATTRIBUTES {
    NDIS_OBJECT_HEADER Header;
    ULONG Flags;
} NDIS_FILTER_ATTRIBUTES;

typedef struct NDIS_DEVICE_OBJECT_ATTRIBUTES {
    NDIS_OBJECT_HEADER Header;
    PUNICODE_STRING DeviceName;
    PUNICODE_STRING SymbolicName;
    PDRIVER_DISPATCH *MajorFunctions;
    ULONG ExtensionSize;
    const UNICODE_STRING *DefaultSDDLString;
    const GUID *DeviceClassGuid;
} NDIS_DEVICE_OBJECT_ATTRIBUTES;

typedef NDIS_STATUS FILTER_ATTACH(NDIS_HANDLE Filter, NDIS_HANDLE Context, PNDIS_FILTER_ATTACH_PARAMETERS Parameters);
typedef VOID FILTER_DETACH(NDIS_HANDLE Context);
typedef NDIS_STATUS FILTER_RESTART(NDIS_HANDLE Context, PNDIS_FILTER_RESTART_PARAMETERS Parameters);
typedef NDIS_STATUS FILTER_PAUSE(NDIS_HANDLE Context, PNDIS_FILTER_PAUSE_PARAMETERS Parameters);
typedef VOID FILTER_SEND_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST Lists, NDIS_PORT_NUMBER Port,
                                          ULONG Flags);
typedef VOID FILTER_SEND_NET_BUFFER_LISTS_COMPLETE(NDIS_HANDLE Context, PNET_BUFFER_LIST Lists, ULONG Flags);
typedef VOID FILTER_CANCEL_SEND_NET_BUFFER_LISTS(NDIS_HANDLE Context, PVOID CancelId);
typedef NDIS_STATUS FILTER_OID_REQUEST(NDIS_HANDLE Context, PNDIS_OID_REQUEST Request);
typedef VOID FILTER_OID_REQUEST_COMPLETE(NDIS_HANDLE Context, PNDIS_OID_REQUEST Request, NDIS_STATUS Status);
typedef VOID FILTER_CANCEL_OID_REQUEST(NDIS_HANDLE Context, PVOID RequestId);
typedef NDIS_STATUS FILTER_NET_PNP_EVENT(NDIS_HANDLE Context, PNET_PNP_EVENT_NOTIFICATION Notification);

typedef struct NDIS_FILTER_DRIVER_CHARACTERISTICS {
    NDIS_OBJECT_HEADER Header;
    UCHAR MajorNdisVersion;
    UCHAR MinorNdisVersion;
    UCHAR MajorDriverVersion;
    UCHAR MinorDriverVersion;
    ULONG Flags;
    UNICODE_STRING FriendlyName;
    UNICODE_STRING UniqueName;
    UNICODE_STRING ServiceName;
    PVOID Unused[2];
    FILTER_ATTACH *AttachHandler;
    FILTER_DETACH *DetachHandler;
    FILTER_RESTART *RestartHandler;
    FILTER_PAUSE *PauseHandler;
    FILTER_SEND_NET_BUFFER_LISTS *SendNetBufferListsHandler;
    FILTER_SEND_NET_BUFFER_LISTS_COMPLETE *SendNetBufferListsCompleteHandler;
    FILTER_CANCEL_SEND_NET_BUFFER_LISTS *CancelSendNetBufferListsHandler;
    PVOID AlsoUnused[2];
    FILTER_OID_REQUEST *OidRequestHandler;
    FILTER_OID_REQUEST_COMPLETE *OidRequestCompleteHandler;
    FILTER_CANCEL_OID_REQUEST *CancelOidRequestHandler;
    PVOID StillUnused;
    FILTER_NET_PNP_EVENT *NetPnPEventHandler;
    PVOID UnusedToo[4];
} NDIS_FILTER_DRIVER_CHARACTERISTICS;
