#include "connection.h"

#define IOF_CONNECTION_LIMIT 8192
#define IOF_IDLE_LIFE_NS (30 * IOF_SECOND_NS)

static BOOLEAN IofSameAddresses(_In_ const ioflow_connection *One, _In_ const ioflow_connection *Other) {
    return RtlEqualMemory(One->from.address, Other->from.address, sizeof One->from.address) &&
           RtlEqualMemory(One->to.address, Other->to.address, sizeof One->to.address);
}

static BOOLEAN IofSameKey(_In_ const ioflow_connection *One, _In_ const ioflow_connection *Other) {
    return One->from.port == Other->from.port && One->to.port == Other->to.port && One->protocol == Other->protocol &&
           IofSameAddresses(One, Other);
}

/* Seeded, so that a guest cannot work out which connections share a bucket. */
static ULONG IofBucketOf(_In_ const IOF_MODULE *Module, _In_ const ioflow_connection *Key) {
    ULONG64 Words[5] = {(ULONG64)Key->protocol << 32 | (ULONG64)Key->from.port << 16 | Key->to.port};
    RtlCopyMemory(Words + 1, Key->from.address, sizeof Key->from.address);
    RtlCopyMemory(Words + 3, Key->to.address, sizeof Key->to.address);
    ULONG64 Hash = Module->HashSeed;
    for (SIZE_T Index = 0; Index < RTL_NUMBER_OF(Words); Index++) {
        Hash = IofMix(Hash, Words[Index]);
    }
    return (ULONG)(IofMix(Hash, 0) % IOF_CONNECTION_BUCKETS);
}

/* Only a datagram's first fragment has its ports. The others must share its queue and its mark. */
static const ioflow_connection *IofKeyOf(_Inout_ IOF_SOURCE *Source, _In_ const IOF_FRAME *Frame) {
    IOF_DATAGRAM *Datagram = &Source->Datagrams[Frame->DatagramId % IOF_DATAGRAMS];
    if (Frame->Fragment == IofFirstFragment) {
        Datagram->Id = Frame->DatagramId;
        Datagram->Connection = Frame->Connection;
    }
    BOOLEAN Follows = Frame->Fragment == IofLaterFragment && Datagram->Id == Frame->DatagramId &&
                      IofSameAddresses(&Datagram->Connection, &Frame->Connection);
    return Follows ? &Datagram->Connection : &Frame->Connection;
}

_Use_decl_annotations_
IOF_CONNECTION *IofConnectionOf(const IOF_MODULE *Module, IOF_SOURCE *Source, const IOF_FRAME *Frame) {
    const ioflow_connection *Key = IofKeyOf(Source, Frame);
    BOOLEAN IsIp = Frame->IpVersion != 0;
    ULONG Bucket = IofBucketOf(Module, Key);
    IOF_CONNECTION *Connection = Source->Connections[Bucket];
    while (Connection != NULL && (Connection->IsIp != IsIp || !IofSameKey(&Connection->Key, Key))) {
        Connection = Connection->NextInBucket;
    }
    if (Connection != NULL) {
        if (Connection->References++ == 0) {
            (VOID) RemoveEntryList(&Connection->Link);
        }
        return Connection;
    }
    Connection = IofAllocate(sizeof *Connection);
    if (Connection != NULL) {
        Connection->Source = Source;
        Connection->IsIp = IsIp;
        Connection->Key = *Key;
        Connection->Bucket = Bucket;
        Connection->References = 1;
        ioflow_file_initialize(&Connection->File);
        InitializeListHead(&Connection->Waiting);
        Connection->NextInBucket = Source->Connections[Bucket];
        Source->Connections[Bucket] = Connection;
        Source->ConnectionCount++;
    }
    return Connection;
}

_Use_decl_annotations_
VOID IofConnectionDereference(const IOF_MODULE *Module, IOF_CONNECTION *Connection) {
    if (--Connection->References == 0) {
        Connection->IdleSinceNs = Module->NowNs;
        InsertTailList(&Connection->Source->Idle, &Connection->Link);
    }
}

/* It must be idle. */
static VOID IofConnectionRemove(_Inout_ IOF_CONNECTION *Connection) {
    IOF_CONNECTION **Place = &Connection->Source->Connections[Connection->Bucket];
    while (*Place != Connection) {
        Place = &(*Place)->NextInBucket;
    }
    *Place = Connection->NextInBucket;
    (VOID) RemoveEntryList(&Connection->Link);
    Connection->Source->ConnectionCount--;
}

_Use_decl_annotations_
VOID IofConnectionDiscard(IOF_CONNECTION *Connection) {
    if (Connection->References == 0) {
        IofConnectionRemove(Connection);
        IofFree(Connection);
    }
}

_Use_decl_annotations_
IOF_CONNECTION *IofConnectionEvict(const IOF_MODULE *Module, IOF_SOURCE *Source) {
    if (IsListEmpty(&Source->Idle)) {
        return NULL;
    }
    IOF_CONNECTION *Oldest = CONTAINING_RECORD(Source->Idle.Flink, IOF_CONNECTION, Link);
    if (!Source->Retired && Source->ConnectionCount <= IOF_CONNECTION_LIMIT &&
        Module->NowNs < Oldest->IdleSinceNs + IOF_IDLE_LIFE_NS) {
        return NULL;
    }
    IofConnectionRemove(Oldest);
    return Oldest;
}
