#include "oid.h"

/* An answer can grow between two attempts. */
#define IOF_QUERY_ATTEMPTS 4

/* Its SourceReserved is zero, where a clone's holds its original. */
typedef struct IOF_QUERY {
    NDIS_OID_REQUEST Request;
    KEVENT Done;
    NDIS_STATUS Status;
} IOF_QUERY;

static PNDIS_OID_REQUEST IofOriginalOf(_In_ const NDIS_OID_REQUEST *Request) {
    PVOID Original = NULL;
    RtlCopyMemory(&Original, Request->SourceReserved, sizeof Original);
    return Original;
}

_IRQL_requires_max_(DISPATCH_LEVEL)
static VOID IofEndCloneRequest(_In_ const IOF_MODULE *Module, _In_ PNDIS_OID_REQUEST Clone) {
    PNDIS_OID_REQUEST Original = IofOriginalOf(Clone);
    Original->DATA = Clone->DATA;
    Original->SupportedRevision = Clone->SupportedRevision;
    NdisFreeCloneOidRequest(Module->Filter, Clone);
}

_Use_decl_annotations_
NDIS_STATUS IofOidForward(IOF_MODULE *Module, PNDIS_OID_REQUEST Request) {
    PNDIS_OID_REQUEST Clone = NULL;
    NDIS_STATUS Status = NdisAllocateCloneOidRequest(Module->Filter, Request, IOF_POOL_TAG, &Clone);
    if (Status != NDIS_STATUS_SUCCESS) {
        return Status;
    }
    PVOID Original = Request;
    RtlCopyMemory(Clone->SourceReserved, &Original, sizeof Original);
    Clone->RequestId = Request->RequestId;
    Status = NdisFOidRequest(Module->Filter, Clone);
    if (Status != NDIS_STATUS_PENDING) {
        IofEndCloneRequest(Module, Clone);
    }
    return Status;
}

_Use_decl_annotations_
VOID IofOidComplete(NDIS_HANDLE Context, PNDIS_OID_REQUEST Request, NDIS_STATUS Status) {
    const IOF_MODULE *Module = Context;
    PNDIS_OID_REQUEST Original = IofOriginalOf(Request);
    if (Original != NULL) {
        IofEndCloneRequest(Module, Request);
        NdisFOidRequestComplete(Module->Filter, Original, Status);
    } else {
        IOF_QUERY *Query = CONTAINING_RECORD(Request, IOF_QUERY, Request);
        Query->Status = Status;
        (VOID) KeSetEvent(&Query->Done, IO_NO_INCREMENT, FALSE);
    }
}

_Use_decl_annotations_
VOID IofOidCancel(NDIS_HANDLE Context, PVOID RequestId) {
    NdisFCancelOidRequest(((const IOF_MODULE *)Context)->Filter, RequestId);
}

_IRQL_requires_(PASSIVE_LEVEL)
static NDIS_STATUS IofQueryOnce(_In_ const IOF_MODULE *Module, _In_ NDIS_OID Oid, _Inout_ PVOID Buffer,
                                _In_ ULONG Length, _Out_ PULONG Needed) {
    IOF_QUERY Query = {
        .Request = {.Header = IOF_OBJECT_HEADER(NDIS_OBJECT_TYPE_OID_REQUEST, NDIS_OID_REQUEST_REVISION_1,
                                                NDIS_SIZEOF_OID_REQUEST_REVISION_1),
                    .RequestType = NdisRequestQueryInformation,
                    .RequestHandle = Module->Filter}};
    Query.Request.DATA.QUERY_INFORMATION.Oid = Oid;
    Query.Request.DATA.QUERY_INFORMATION.InformationBuffer = Buffer;
    Query.Request.DATA.QUERY_INFORMATION.InformationBufferLength = Length;
    KeInitializeEvent(&Query.Done, NotificationEvent, FALSE);
    NDIS_STATUS Status = NdisFOidRequest(Module->Filter, &Query.Request);
    if (Status == NDIS_STATUS_PENDING) {
        (VOID) KeWaitForSingleObject(&Query.Done, Executive, KernelMode, FALSE, NULL);
        Status = Query.Status;
    }
    *Needed = Query.Request.DATA.QUERY_INFORMATION.BytesNeeded;
    return Status;
}

_Use_decl_annotations_
NDIS_STATUS IofOidQuery(const IOF_MODULE *Module, NDIS_OID Oid, NDIS_OBJECT_HEADER Header, PVOID *Answer,
                        PULONG Length) {
    NDIS_STATUS Status = NDIS_STATUS_INVALID_LENGTH;
    ULONG Needed = 0;
    *Answer = NULL;
    *Length = 0;
    for (ULONG Attempt = 0; Attempt < IOF_QUERY_ATTEMPTS &&
                            (Status == NDIS_STATUS_INVALID_LENGTH || Status == NDIS_STATUS_BUFFER_TOO_SHORT);
         Attempt++) {
        /* With the padding that follows a structure's last field. */
        ULONG Size = ((Needed > Header.Size ? Needed : Header.Size) + 7) & ~7U;
        NDIS_OBJECT_HEADER *Buffer = Size != 0 ? IofAllocate(Size) : NULL;
        if (Buffer == NULL) {
            return NDIS_STATUS_RESOURCES;
        }
        *Buffer = Header;
        Status = IofQueryOnce(Module, Oid, Buffer, Size, &Needed);
        if (Status == NDIS_STATUS_SUCCESS) {
            *Answer = Buffer;
            *Length = Size;
        } else {
            IofFree(Buffer);
        }
    }
    return Status;
}
