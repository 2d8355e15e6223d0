#include "mark.h"

#include "frame.h"

/* A large send must have all its headers in its first MDL. This covers a tunnel's inner ones, which are not parsed. */
#define IOF_LEAST_COPY 256

/* What a clone's NET_BUFFER owns, in its ProtocolReserved. */
enum { IofOwnBytes, IofOwnHeadMdl, IofOwnPartialMdl };

/* Offloads and hashes that Microsoft does not list among what NdisCopySendNetBufferListInfo copies. */
static const UCHAR IofFurtherInfo[] = {NetBufferListHashValue, NetBufferListHashInfo, TcpRecvSegCoalesceInfo,
                                       TcpSendOffloadsSupplementalNetBufferListInfo};

typedef struct IOF_EDIT {
    ioflow_mark Mark;
    BOOLEAN AdapterSumsHeader;
    BOOLEAN TagIsOutOfBand; /* The adapter adds a tag, outside any that the frame has. */
} IOF_EDIT;

_Use_decl_annotations_
NDIS_STATUS IofMarkStart(IOF_MODULE *Module) {
    NET_BUFFER_LIST_POOL_PARAMETERS Lists = {
        .Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_DEFAULT, NET_BUFFER_LIST_POOL_PARAMETERS_REVISION_1,
                                    NDIS_SIZEOF_NET_BUFFER_LIST_POOL_PARAMETERS_REVISION_1),
        .PoolTag = IOF_POOL_TAG};
    NET_BUFFER_POOL_PARAMETERS Buffers = {
        .Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_DEFAULT, NET_BUFFER_POOL_PARAMETERS_REVISION_1,
                                    NDIS_SIZEOF_NET_BUFFER_POOL_PARAMETERS_REVISION_1),
        .PoolTag = IOF_POOL_TAG};
    Module->ListPool = NdisAllocateNetBufferListPool(Module->Filter, &Lists);
    Module->BufferPool = NdisAllocateNetBufferPool(Module->Filter, &Buffers);
    return Module->ListPool != NULL && Module->BufferPool != NULL ? NDIS_STATUS_SUCCESS : NDIS_STATUS_RESOURCES;
}

_Use_decl_annotations_
VOID IofMarkStop(IOF_MODULE *Module) {
    if (Module->ListPool != NULL) {
        NdisFreeNetBufferListPool(Module->ListPool);
    }
    if (Module->BufferPool != NULL) {
        NdisFreeNetBufferPool(Module->BufferPool);
    }
}

/* RFC 1624, equation 3. A checksum that was wrong stays wrong. */
static VOID IofAdjustChecksum(_Inout_ UCHAR *Checksum, _In_ USHORT OldWord, _In_ USHORT NewWord) {
    ULONG Sum = (IofReadBig16(Checksum) ^ 0xffffU) + (OldWord ^ 0xffffU) + NewWord;
    Sum = (Sum & 0xffff) + (Sum >> 16);
    Sum = ~(Sum + (Sum >> 16));
    Checksum[0] = (UCHAR)(Sum >> 8);
    Checksum[1] = (UCHAR)Sum;
}

/* ECN stays. No transport's checksum covers any of these bits. */
static VOID IofEditHeaders(_Inout_ UCHAR *Bytes, _In_ const IOF_FRAME *Frame, _In_ const IOF_EDIT *Edit) {
    if (Edit->Mark.pcp != IOFLOW_NO_MARK && !Edit->TagIsOutOfBand && Frame->Tagged) {
        Bytes[IOF_ETHERNET_BYTES] = (UCHAR)(Edit->Mark.pcp << 5 | (Bytes[IOF_ETHERNET_BYTES] & 0x1f));
    }
    UCHAR Dscp = Edit->Mark.dscp;
    UCHAR *Ip = Bytes + Frame->IpOffset;
    if (Dscp != IOFLOW_NO_MARK && Frame->IpVersion == 6) {
        Ip[0] = (UCHAR)((Ip[0] & 0xf0) | Dscp >> 2);
        Ip[1] = (UCHAR)(Dscp << 6 | (Ip[1] & 0x3f));
    } else if (Dscp != IOFLOW_NO_MARK && Frame->IpVersion == 4) {
        USHORT OldWord = IofReadBig16(Ip);
        Ip[1] = (UCHAR)(Dscp << 2 | (Ip[1] & 3));
        if (!Edit->AdapterSumsHeader) {
            IofAdjustChecksum(Ip + 10, OldWord, IofReadBig16(Ip));
        }
    }
}

_IRQL_requires_max_(DISPATCH_LEVEL)
static VOID IofFreeParts(_In_ PVOID const *Parts) {
    for (SIZE_T Part = IofOwnHeadMdl; Part <= IofOwnPartialMdl; Part++) {
        if (Parts[Part] != NULL) {
            IoFreeMdl(Parts[Part]);
        }
    }
    IofFree(Parts[IofOwnBytes]);
}

/* Leads on from `Head` into the original's own chain, at the cursor. */
_IRQL_requires_max_(DISPATCH_LEVEL)
static BOOLEAN IofChainRest(_Inout_ PMDL Head, _In_ const IOF_CURSOR *Rest, _Inout_ PVOID *Parts) {
    if (Rest->Left == 0) {
        return TRUE;
    }
    if (Rest->Mdl == NULL || Rest->Offset == 0) {
        Head->Next = Rest->Mdl;
        return Rest->Mdl != NULL;
    }
    PVOID Start = (PUCHAR)MmGetMdlVirtualAddress(Rest->Mdl) + Rest->Offset;
    ULONG Length = MmGetMdlByteCount(Rest->Mdl) - Rest->Offset;
    PMDL Partial = Parts[IofOwnPartialMdl] = IoAllocateMdl(Start, Length, FALSE, FALSE, NULL);
    if (Partial == NULL) {
        return FALSE;
    }
    IoBuildPartialMdl(Rest->Mdl, Partial, Start, Length);
    Partial->Next = Rest->Mdl->Next;
    Head->Next = Partial;
    return TRUE;
}

_IRQL_requires_max_(DISPATCH_LEVEL)
static BOOLEAN IofMakeParts(_In_ const NET_BUFFER *Original, _In_ const IOF_FRAME *Frame, _In_ const IOF_EDIT *Edit,
                            _Inout_ PVOID *Parts) {
    IOF_CURSOR Cursor = IofCursorAt(Original);
    ULONG Length = Frame->HeaderBytes > IOF_LEAST_COPY ? Frame->HeaderBytes : IOF_LEAST_COPY;
    Length = Length < Cursor.Left ? Length : Cursor.Left;
    if (Length == 0) {
        return TRUE;
    }
    PUCHAR Bytes = Parts[IofOwnBytes] = IofAllocate(Length);
    if (Bytes == NULL || !IofCursorRead(&Cursor, Bytes, Length)) {
        return FALSE;
    }
    IofEditHeaders(Bytes, Frame, Edit);
    PMDL Head = Parts[IofOwnHeadMdl] = IoAllocateMdl(Bytes, Length, FALSE, FALSE, NULL);
    if (Head == NULL) {
        return FALSE;
    }
    MmBuildMdlForNonPagedPool(Head);
    return IofChainRest(Head, &Cursor, Parts);
}

/* Sets the clone's frames, and says whether it has them all. */
_IRQL_requires_max_(DISPATCH_LEVEL)
static BOOLEAN IofCloneFrames(_In_ const IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST Clone, _In_ ioflow_mark Mark) {
    const NET_BUFFER_LIST *Original = Clone->ParentNetBufferList;
    NDIS_TCP_IP_CHECKSUM_NET_BUFFER_LIST_INFO Checksums;
    NDIS_NET_BUFFER_LIST_8021Q_INFO Tag;
    Checksums.Value = NET_BUFFER_LIST_INFO(Original, TcpIpChecksumNetBufferListInfo);
    Tag.Value = NET_BUFFER_LIST_INFO(Original, Ieee8021QNetBufferListInfo);
    BOOLEAN Large = NET_BUFFER_LIST_INFO(Original, TcpLargeSendNetBufferListInfo) != NULL;
    IOF_EDIT Edit = {Mark, Large || Checksums.Transmit.IpHeaderChecksum, Tag.Value != NULL};

    PNET_BUFFER *Last = &Clone->FirstNetBuffer;
    for (const NET_BUFFER *Buffer = Original->FirstNetBuffer; Buffer != NULL; Buffer = Buffer->Next) {
        IOF_FRAME Frame;
        IofFrameParse(Buffer, &Frame);
        Edit.TagIsOutOfBand = Edit.TagIsOutOfBand || !Frame.Tagged;
        Edit.AdapterSumsHeader = Edit.AdapterSumsHeader || IofSegmentBytes(Original, &Frame) != 0;
        PVOID Parts[IofOwnPartialMdl + 1] = {NULL};
        *Last = IofMakeParts(Buffer, &Frame, &Edit, Parts)
                    ? NdisAllocateNetBuffer(Module->BufferPool, Parts[IofOwnHeadMdl], 0, Buffer->DataLength)
                    : NULL;
        if (*Last == NULL) {
            IofFreeParts(Parts);
            return FALSE;
        }
        RtlCopyMemory((*Last)->ProtocolReserved, Parts, sizeof Parts);
        Last = &(*Last)->Next;
    }
    if (Mark.pcp != IOFLOW_NO_MARK && Edit.TagIsOutOfBand) {
        Tag.TagHeader.UserPriority = Mark.pcp & 7U;
        NET_BUFFER_LIST_INFO(Clone, Ieee8021QNetBufferListInfo) = Tag.Value;
    }
    return TRUE;
}

/* On a switch this includes the source port, without which the clone would be exempt from that port's ACLs. */
_IRQL_requires_max_(DISPATCH_LEVEL)
static BOOLEAN IofCopyInfo(_In_ const IOF_MODULE *Module, _Inout_ PNET_BUFFER_LIST Clone) {
    PNET_BUFFER_LIST Original = Clone->ParentNetBufferList;
    if (Module->Switch == NULL) {
        NdisCopySendNetBufferListInfo(Clone, Original);
    } else if (Module->SwitchHandlers.CopyNetBufferListInfo(Module->Switch, Clone, Original, 0) ==
               NDIS_STATUS_SUCCESS) {
        /* What a guest could change in the original, it may still be able to in the clone. */
        const NDIS_SWITCH_FORWARDING_DETAIL_NET_BUFFER_LIST_INFO *Detail =
            NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(Original);
        NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(Clone)->IsPacketDataSafe = Detail->IsPacketDataSafe;
        NET_BUFFER_LIST_SWITCH_FORWARDING_DETAIL(Clone)->SafePacketDataSize = Detail->SafePacketDataSize;
    } else {
        return FALSE;
    }
    for (SIZE_T Index = 0; Index < RTL_NUMBER_OF(IofFurtherInfo); Index++) {
        NET_BUFFER_LIST_INFO(Clone, IofFurtherInfo[Index]) = NET_BUFFER_LIST_INFO(Original, IofFurtherInfo[Index]);
    }
    Clone->NblFlags = Original->NblFlags;
    return TRUE;
}

_IRQL_requires_max_(DISPATCH_LEVEL)
static VOID IofFreeClone(_In_ const IOF_MODULE *Module, _In_ PNET_BUFFER_LIST Clone) {
    if (Module->Switch != NULL) {
        Module->SwitchHandlers.FreeNetBufferListForwardingContext(Module->Switch, Clone);
    }
    while (Clone->FirstNetBuffer != NULL) {
        PNET_BUFFER Buffer = Clone->FirstNetBuffer;
        PVOID Parts[IofOwnPartialMdl + 1];
        RtlCopyMemory(Parts, Buffer->ProtocolReserved, sizeof Parts);
        Clone->FirstNetBuffer = Buffer->Next;
        NdisFreeNetBuffer(Buffer);
        IofFreeParts(Parts);
    }
    InterlockedDecrement(&Clone->ParentNetBufferList->ChildRefCount);
    Clone->ParentNetBufferList = NULL;
    NdisFreeNetBufferList(Clone);
}

_Use_decl_annotations_
PNET_BUFFER_LIST IofMarkedClone(const IOF_MODULE *Module, PNET_BUFFER_LIST Original, ioflow_mark Mark) {
    PNET_BUFFER_LIST Clone = NdisAllocateNetBufferList(Module->ListPool, 0, 0);
    if (Clone == NULL) {
        return NULL;
    }
    Clone->SourceHandle = Module->Filter;
    if (Module->Switch != NULL &&
        Module->SwitchHandlers.AllocateNetBufferListForwardingContext(Module->Switch, Clone) != NDIS_STATUS_SUCCESS) {
        NdisFreeNetBufferList(Clone);
        return NULL;
    }
    Clone->ParentNetBufferList = Original;
    InterlockedIncrement(&Original->ChildRefCount);
    if (!IofCopyInfo(Module, Clone) || !IofCloneFrames(Module, Clone, Mark)) {
        IofFreeClone(Module, Clone);
        return NULL;
    }
    return Clone;
}

_Use_decl_annotations_
PNET_BUFFER_LIST IofEndClone(const IOF_MODULE *Module, PNET_BUFFER_LIST Clone) {
    PNET_BUFFER_LIST Original = Clone->ParentNetBufferList;
    Original->Status = Clone->Status;
    /* Under LSOv1 this is how TCP learns how much was sent. */
    NET_BUFFER_LIST_INFO(Original, TcpLargeSendNetBufferListInfo) =
        NET_BUFFER_LIST_INFO(Clone, TcpLargeSendNetBufferListInfo);
    IofFreeClone(Module, Clone);
    return Original;
}
