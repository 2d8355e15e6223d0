/* OID requests, from above the filter and from the filter itself. */
#include <stdlib.h>

#include "stack.h"

typedef struct PENDED {
    SIM_ADAPTER *Adapter;
    PNDIS_OID_REQUEST Request;
} PENDED;

static NDIS_STATUS Answer(SIM_ADAPTER *Adapter, PNDIS_OID_REQUEST Request) {
    if (Request->RequestType == NdisRequestSetInformation) {
        Request->DATA.SET_INFORMATION.BytesRead = Request->DATA.SET_INFORMATION.InformationBufferLength;
        return NDIS_STATUS_SUCCESS;
    }
    NDIS_STATUS Status = Adapter->IsSwitch ? SimQuerySwitch(Adapter, Request) : NDIS_STATUS_NOT_SUPPORTED;
    if (Status != NDIS_STATUS_NOT_SUPPORTED) {
        return Status;
    }
    if (Request->DATA.QUERY_INFORMATION.InformationBufferLength < sizeof(NDIS_OID)) {
        Request->DATA.QUERY_INFORMATION.BytesNeeded = sizeof(NDIS_OID);
        return NDIS_STATUS_BUFFER_TOO_SHORT;
    }
    *(NDIS_OID *)Request->DATA.QUERY_INFORMATION.InformationBuffer = Request->DATA.QUERY_INFORMATION.Oid;
    Request->DATA.QUERY_INFORMATION.BytesWritten = sizeof(NDIS_OID);
    return NDIS_STATUS_SUCCESS;
}

static void AnswerLater(void *Context) {
    PENDED Pended = *(PENDED *)Context;
    free(Context);
    NDIS_STATUS Status = Answer(Pended.Adapter, Pended.Request);
    SimThread()->Irql = DISPATCH_LEVEL;
    SIM_THREAD Before = SimEnterDriver();
    SimNdisDriver.Handlers.OidRequestCompleteHandler(Pended.Adapter->Context, Pended.Request, Status);
    SimLeaveDriver(Before, "FilterOidRequestComplete");
    SimLeaveModule(Pended.Adapter);
}

NDIS_STATUS NdisFOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_HEADER_IS(Request, NDIS_OBJECT_TYPE_OID_REQUEST, 1, NDIS_SIZEOF_OID_REQUEST_REVISION_1);
    SIM_ADAPTER *Adapter = Filter;
    SimRequire(Request != Adapter->Request, "an OID request is passed on, and not its clone");
    SimRequire(SimEnterModule(Adapter), "an OID request from a module that is attaching or detaching");
    if (Adapter->PendsOids) {
        PENDED *Pended = SimAllocate(sizeof *Pended);
        *Pended = (PENDED){Adapter, Request};
        SimDefer(AnswerLater, Pended);
        return NDIS_STATUS_PENDING;
    }
    SimLeaveModule(Adapter);
    return Answer(Adapter, Request);
}

VOID NdisFOidRequestComplete(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request, NDIS_STATUS Status) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_ADAPTER *Adapter = Filter;
    Adapter->RequestStatus = Status;
    SimRequire(atomic_exchange(&Adapter->Request, NULL) == Request, "double completion of an OID request");
}

static bool HasNoRequest(void *Adapter) {
    return ((SIM_ADAPTER *)Adapter)->Request == NULL;
}

NDIS_STATUS SimRequestOid(SIM_ADAPTER *Adapter, PNDIS_OID_REQUEST Request) {
    Request->Header = (NDIS_OBJECT_HEADER){NDIS_OBJECT_TYPE_OID_REQUEST, 1, NDIS_SIZEOF_OID_REQUEST_REVISION_1};
    if (Adapter->State == SimDetached) {
        return Answer(Adapter, Request);
    }
    Adapter->Request = Request;
    SIM_THREAD Before = SimEnterDriver();
    NDIS_STATUS Status = SimNdisDriver.Handlers.OidRequestHandler(Adapter->Context, Request);
    SimLeaveDriver(Before, "FilterOidRequest");
    if (Status != NDIS_STATUS_PENDING) {
        NdisFOidRequestComplete(Adapter, Request, Status);
    }
    SimRequire(SimEventually(HasNoRequest, Adapter, SimPatienceNs), "an OID request never ends");
    return Adapter->RequestStatus;
}

void SimCancelOid(SIM_ADAPTER *Adapter, PVOID RequestId) {
    SIM_THREAD Before = SimEnterDriver();
    SimNdisDriver.Handlers.CancelOidRequestHandler(Adapter->Context, RequestId);
    SimLeaveDriver(Before, "FilterCancelOidRequest");
}

VOID NdisFCancelOidRequest(NDIS_HANDLE Filter, PVOID RequestId) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    ((SIM_ADAPTER *)Filter)->CancelledRequest = RequestId;
}

NDIS_STATUS NdisAllocateCloneOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Request, UINT Tag,
                                        PNDIS_OID_REQUEST *Clone) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    if (SimInjectsFault()) {
        return NDIS_STATUS_RESOURCES;
    }
    *Clone = SimAllocate(sizeof **Clone);
    **Clone = (NDIS_OID_REQUEST){Request->Header, Request->RequestType, .DATA = Request->DATA};
    SimCount(SimOidClone, 1);
    return NDIS_STATUS_SUCCESS;
}

VOID NdisFreeCloneOidRequest(NDIS_HANDLE Filter, PNDIS_OID_REQUEST Clone) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimCount(SimOidClone, -1);
    free(Clone);
}
