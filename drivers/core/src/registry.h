/*
 * The lives of buckets, queues, flows and files. Each exists while something refers to it: a rule to its queue or
 * bucket, a queue to its buckets, a flow to its queue and buckets, a handle to its flows and its file. All [control].
 */
#ifndef IOFLOW_REGISTRY_H
#define IOFLOW_REGISTRY_H

#include "model.h"

typedef struct ioflow_flow_key {
    ioflow_queue *queue;
    ioflow_bucket *buckets; /* Linked by next_matched, by rising id. */
    ioflow_text vm;
    ioflow_text host;
    ioflow_text disk;
    uint32_t flags;
} ioflow_flow_key;

/* Each finds the object or makes it, and takes a reference. NULL when out of memory. */
ioflow_bucket *ioflow_bucket_acquire(ioflow_device *device, uint64_t id);
ioflow_queue *ioflow_queue_acquire(ioflow_device *device, uint64_t id);
ioflow_flow *ioflow_flow_acquire(ioflow_device *device, const ioflow_flow_key *key, uint64_t now_ns);

/* These take NULL too. */
void ioflow_bucket_release(ioflow_device *device, ioflow_bucket *bucket);
void ioflow_buckets_release(ioflow_device *device, ioflow_bucket **buckets, size_t count);
void ioflow_queue_release(ioflow_device *device, ioflow_queue *queue);
void ioflow_flow_release(ioflow_device *device, ioflow_flow *flow, uint64_t now_ns);

/* Frees the flows that no handle has had for a minute; until then their statistics can still be read. */
void ioflow_flows_sweep(ioflow_device *device, uint64_t now_ns);
void ioflow_flows_free_all(ioflow_device *device);

#endif
