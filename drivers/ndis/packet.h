/* A packet's moves from one state to the next. All of it is [device], and takes effect as the lock is released. */
#pragma once

#include "objects.h"

/* Takes over a reference on the connection. NULL when out of memory. */
_IRQL_requires_(DISPATCH_LEVEL)
IOF_PACKET *IofPacketBegin(_Inout_ IOF_MODULE *Module, _In_ PNET_BUFFER_LIST List, _In_ IOF_CONNECTION *Connection,
                           _In_ ULONG Bytes);

/* Gives the core a packet whose connection is classified. True if it may go down now; if not, it is held or dropped. */
_IRQL_requires_(DISPATCH_LEVEL)
BOOLEAN IofPacketSubmit(_Inout_ IOF_MODULE *Module, _Inout_ IOF_PACKET *Packet);

/* For a packet that may go down, or that the core has dropped. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofPacketRelease(_Inout_ IOF_MODULE *Module, _Inout_ IOF_PACKET *Packet);

/* The packets are no longer kept, and the caller must send them down. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofPacketsDepart(_Inout_ IOF_MODULE *Module, _In_ const LIST_ENTRY *Packets);

/* Ends the packet of a list that has come back from below, if it has one. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofPacketComplete(_Inout_ IOF_MODULE *Module, _In_ const NET_BUFFER_LIST *List);

/* Has a list completed upward, unsent. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofRefuse(_Inout_ IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST List, _In_ NDIS_STATUS Status);

/* Refuses the kept packets that have this cancel id, and are of this source. NULL stands for any. */
_IRQL_requires_(DISPATCH_LEVEL)
VOID IofPacketsWithdraw(_Inout_ IOF_MODULE *Module, _In_opt_ PVOID CancelId, _In_opt_ const IOF_SOURCE *Source,
                        _In_ NDIS_STATUS Status);
