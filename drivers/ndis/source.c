#include "source.h"

#include "packet.h"
#include "queue.h"

_Use_decl_annotations_
IOF_SOURCE *IofSourceFind(const IOF_MODULE *Module, NDIS_SWITCH_PORT_ID Port) {
    const LIST_ENTRY *Bucket = &Module->Ports[Port % IOF_PORT_BUCKETS];
    for (PLIST_ENTRY Link = Bucket->Flink; Link != Bucket; Link = Link->Flink) {
        IOF_SOURCE *Source = CONTAINING_RECORD(Link, IOF_SOURCE, InPorts);
        if (Source->Port == Port) {
            return Source;
        }
    }
    return NULL;
}

_Use_decl_annotations_
NDIS_STATUS IofSourceAdd(IOF_MODULE *Module, NDIS_SWITCH_PORT_ID Port, BOOLEAN External, const CHAR *Vm) {
    IOF_SOURCE *Source = IofAllocate(sizeof *Source);
    if (Source == NULL) {
        return NDIS_STATUS_RESOURCES;
    }
    Source->Port = Port;
    Source->External = External;
    RtlCopyMemory(Source->Vm, Vm, strlen(Vm) + 1);
    InitializeListHead(&Source->Idle);
    InitializeListHead(&Source->Unclassified);

    IofQueueLock(Module);
    BOOLEAN Known = IofSourceFind(Module, Port) != NULL;
    if (!Known) {
        InsertTailList(&Module->Sources, &Source->InModule);
        InsertTailList(&Module->Ports[Port % IOF_PORT_BUCKETS], &Source->InPorts);
    }
    IofQueueUnlockQuietly(Module);
    IofFree(Known ? Source : NULL);
    return NDIS_STATUS_SUCCESS;
}

_Use_decl_annotations_
VOID IofSourceRetire(IOF_MODULE *Module, NDIS_SWITCH_PORT_ID Port) {
    IofQueueLock(Module);
    IOF_SOURCE *Source = IofSourceFind(Module, Port);
    if (Source != NULL) {
        (VOID) RemoveEntryList(&Source->InPorts);
        Source->Retired = TRUE;
        IofPacketsWithdraw(Module, NULL, Source, NDIS_STATUS_FAILURE);
    }
    IofQueueUnlock(Module);
}
