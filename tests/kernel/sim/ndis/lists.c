/* The lists and buffers that a filter allocates, and their pools. */
#include <stdlib.h>

#include "stack.h"

typedef struct SIM_POOL {
    bool OfLists;
    atomic_long Taken;
} SIM_POOL;

typedef struct BUFFER {
    NET_BUFFER Buffer;
    SIM_POOL *Pool;
} BUFFER;

static SIM_POOL *NewPool(bool OfLists) {
    if (SimInjectsFault()) {
        return NULL;
    }
    SIM_POOL *Pool = SimAllocate(sizeof *Pool);
    Pool->OfLists = OfLists;
    SimCount(SimNdisPool, 1);
    return Pool;
}

static void FreePool(SIM_POOL *Pool, bool OfLists) {
    SimRequire(Pool->OfLists == OfLists, "a pool is freed as one of the other kind");
    SimRequire(Pool->Taken == 0, "leaked %s: %ld left in its pool", OfLists ? "list" : "buffer", (long)Pool->Taken);
    SimCount(SimNdisPool, -1);
    free(Pool);
}

static void *Take(SIM_POOL *Pool, bool OfLists, size_t Size) {
    SimRequire(Pool->OfLists == OfLists, "allocating from a pool of the other kind");
    if (SimInjectsFault()) {
        return NULL;
    }
    atomic_fetch_add_explicit(&Pool->Taken, 1, memory_order_relaxed);
    return SimAllocate(Size);
}

static void Give(SIM_POOL *Pool, void *Memory) {
    atomic_fetch_sub_explicit(&Pool->Taken, 1, memory_order_relaxed);
    free(Memory);
}

NDIS_HANDLE NdisAllocateNetBufferListPool(NDIS_HANDLE Filter, NET_BUFFER_LIST_POOL_PARAMETERS *Parameters) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_HEADER_IS(Parameters, NDIS_OBJECT_TYPE_DEFAULT, 1, sizeof *Parameters);
    SimRequire(!Parameters->fAllocateNetBuffer && Parameters->DataSize == 0, "only bare lists are simulated");
    return NewPool(true);
}

VOID NdisFreeNetBufferListPool(NDIS_HANDLE Pool) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    FreePool(Pool, true);
}

NDIS_HANDLE NdisAllocateNetBufferPool(NDIS_HANDLE Filter, NET_BUFFER_POOL_PARAMETERS *Parameters) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_HEADER_IS(Parameters, NDIS_OBJECT_TYPE_DEFAULT, 1, sizeof *Parameters);
    return NewPool(false);
}

VOID NdisFreeNetBufferPool(NDIS_HANDLE Pool) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    FreePool(Pool, false);
}

PNET_BUFFER_LIST NdisAllocateNetBufferList(NDIS_HANDLE Pool, USHORT ContextSize, USHORT ContextBackFill) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_LIST *List = Take(Pool, true, sizeof *List);
    if (List != NULL) {
        *List = (SIM_LIST){.Owner = SimFilterDriver, .Pool = Pool};
    }
    return (PNET_BUFFER_LIST)List;
}

VOID NdisFreeNetBufferList(PNET_BUFFER_LIST List) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SIM_LIST *Own = (SIM_LIST *)List;
    SimRequire(Own->Pool != NULL && Own->Owner == SimFilterDriver, "a list is freed that the filter does not own");
    SimRequire(!Own->HasForwardingContext, "leaked forwarding context");
    Give(Own->Pool, Own);
}

PNET_BUFFER NdisAllocateNetBuffer(NDIS_HANDLE Pool, PMDL Chain, ULONG Offset, SIZE_T Length) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimRequire(Offset == 0, "only a buffer that starts with its chain is simulated");
    BUFFER *Own = Take(Pool, false, sizeof *Own);
    if (Own != NULL) {
        *Own = (BUFFER){{.CurrentMdl = Chain, .MdlChain = Chain, .DataLength = (ULONG)Length}, Pool};
    }
    return (PNET_BUFFER)Own;
}

VOID NdisFreeNetBuffer(PNET_BUFFER Buffer) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    Give(((BUFFER *)Buffer)->Pool, Buffer);
}

/* Of what the senders here set, these are what Microsoft lists for it. */
VOID NdisCopySendNetBufferListInfo(PNET_BUFFER_LIST To, PNET_BUFFER_LIST From) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    static const size_t Copied[] = {TcpIpChecksumNetBufferListInfo, TcpLargeSendNetBufferListInfo,
                                    Ieee8021QNetBufferListInfo, NetBufferListCancelId};
    for (size_t Index = 0; Index < RTL_NUMBER_OF(Copied); Index++) {
        NET_BUFFER_LIST_INFO(To, Copied[Index]) = NET_BUFFER_LIST_INFO(From, Copied[Index]);
    }
}
