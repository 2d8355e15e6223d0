/* OID requests: those from above, which are all passed on, and the driver's own queries. */
#pragma once

#include "objects.h"

FILTER_OID_REQUEST_COMPLETE IofOidComplete;
FILTER_CANCEL_OID_REQUEST IofOidCancel;

/* Returns what a FilterOidRequest must. */
_IRQL_requires_max_(DISPATCH_LEVEL)
NDIS_STATUS IofOidForward(_In_ IOF_MODULE *Module, _Inout_ PNDIS_OID_REQUEST Request);

/* Asks the drivers below for a structure that starts with `Header`, however long it is. The caller frees it. */
_IRQL_requires_(PASSIVE_LEVEL)
NDIS_STATUS IofOidQuery(_In_ const IOF_MODULE *Module, _In_ NDIS_OID Oid, _In_ NDIS_OBJECT_HEADER Header,
                        _Outptr_result_maybenull_ PVOID *Answer, _Out_ PULONG Length);
