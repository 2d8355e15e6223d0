#include "registry.h"

#include "names.h"

#define UNUSED_FLOW_LIFE_NS (60 * IOFLOW_SECOND_NS)
#define RULE_WAIT_NS IOFLOW_SECOND_NS
#define DEFAULT_PRIORITY 4

typedef struct shared_file {
    ioflow_file file;
    ioflow_entry by_key;
    size_t references;
} shared_file;

ioflow_file *ioflow_file_acquire(ioflow_device *device, uint64_t key) {
    ioflow_entry *entry = ioflow_table_find(&device->files, key);
    shared_file *shared =
        entry != NULL ? IOFLOW_CONTAINER(entry, shared_file, by_key) : ioflow_allocate(device->host, sizeof *shared);
    if (shared == NULL) {
        return NULL;
    }
    if (shared->references++ == 0) {
        ioflow_file_initialize(&shared->file);
        ioflow_table_insert(&device->files, device->host, &shared->by_key, key);
    }
    return &shared->file;
}

void ioflow_file_release(ioflow_device *device, ioflow_file *file) {
    shared_file *shared = IOFLOW_CONTAINER(file, shared_file, file);
    if (--shared->references == 0) {
        ioflow_table_remove(&device->files, &shared->by_key);
        ioflow_free(device->host, shared);
    }
}

ioflow_bucket *ioflow_bucket_acquire(ioflow_device *device, uint64_t id) {
    ioflow_entry *entry = ioflow_table_find(&device->buckets, id);
    ioflow_bucket *bucket =
        entry != NULL ? IOFLOW_CONTAINER(entry, ioflow_bucket, by_id) : ioflow_allocate(device->host, sizeof *bucket);
    if (bucket != NULL && bucket->references++ == 0) {
        ioflow_table_insert(&device->buckets, device->host, &bucket->by_id, id);
    }
    return bucket;
}

void ioflow_bucket_release(ioflow_device *device, ioflow_bucket *bucket) {
    if (bucket != NULL && --bucket->references == 0) {
        ioflow_table_remove(&device->buckets, &bucket->by_id);
        ioflow_free(device->host, bucket);
    }
}

void ioflow_buckets_release(ioflow_device *device, ioflow_bucket **buckets, size_t count) {
    for (size_t i = 0; buckets != NULL && i < count; i++) {
        ioflow_bucket_release(device, buckets[i]);
    }
    ioflow_free(device->host, buckets);
}

ioflow_queue *ioflow_queue_acquire(ioflow_device *device, uint64_t id) {
    ioflow_entry *entry = ioflow_table_find(&device->queues, id);
    ioflow_queue *queue =
        entry != NULL ? IOFLOW_CONTAINER(entry, ioflow_queue, by_id) : ioflow_allocate(device->host, sizeof *queue);
    if (queue != NULL && queue->references++ == 0) {
        queue->service.weight = ioflow_rate_of(1000 * IOFLOW_SECOND_NS);
        queue->service.weight_currency = IOFLOW_DEVICE_NS;
        queue->service.priority = DEFAULT_PRIORITY;
        queue->service.mark = (ioflow_mark){IOFLOW_NO_MARK, IOFLOW_NO_MARK};
        ioflow_table_insert(&device->queues, device->host, &queue->by_id, id);
    }
    return queue;
}

void ioflow_queue_release(ioflow_device *device, ioflow_queue *queue) {
    if (queue != NULL && --queue->references == 0) {
        ioflow_buckets_release(device, queue->buckets, queue->bucket_count);
        ioflow_table_remove(&device->queues, &queue->by_id);
        ioflow_free(device->host, queue);
    }
}

static bool has_key(const ioflow_flow *flow, const ioflow_flow_key *key) {
    const ioflow_bucket *bucket = key->buckets;
    for (uint32_t gate = 0; gate < flow->gate_count; gate++) {
        if (bucket == NULL || flow->gates[gate].bucket != bucket) {
            return false;
        }
        bucket = bucket->next_matched;
    }
    return bucket == NULL && flow->queue == key->queue && flow->flags == key->flags &&
           ioflow_text_equal(flow->vm, key->vm) && ioflow_text_equal(flow->host, key->host) &&
           ioflow_text_equal(flow->disk, key->disk);
}

static ioflow_flow *create_flow(ioflow_device *device, const ioflow_flow_key *key, uint64_t now_ns) {
    uint32_t gate_count = 0;
    for (const ioflow_bucket *bucket = key->buckets; bucket != NULL; bucket = bucket->next_matched) {
        gate_count++;
    }
    ioflow_flow *flow = ioflow_allocate(device->host, sizeof *flow + gate_count * sizeof(ioflow_gate) + key->vm.length +
                                                          key->host.length + key->disk.length);
    if (flow == NULL) {
        return NULL;
    }
    flow->gates = (ioflow_gate *)(flow + 1);
    for (ioflow_bucket *bucket = key->buckets; bucket != NULL; bucket = bucket->next_matched) {
        bucket->references++;
        flow->gates[flow->gate_count++].bucket = bucket;
    }
    char *space = (char *)(flow->gates + gate_count);
    flow->vm = ioflow_text_copy(key->vm, &space);
    flow->host = ioflow_text_copy(key->host, &space);
    flow->disk = ioflow_text_copy(key->disk, &space);
    flow->id = ++device->flows_created;
    flow->created_ns = now_ns;
    flow->rule_due_ns = device->stage->unattended || ioflow_is_network(device) ? 0 : now_ns + RULE_WAIT_NS;
    flow->flags = key->flags;
    flow->queue = key->queue;
    flow->queue->references++;
    flow->changed = (key->flags & IOFLOW_FLOW_RULE_MISS) != 0;
    ioflow_list_initialize(&flow->lines[0]);
    ioflow_list_initialize(&flow->lines[1]);
    ioflow_list_initialize(&flow->unused);
    ioflow_list_insert_before(&device->flows, &flow->in_device);
    return flow;
}

ioflow_flow *ioflow_flow_acquire(ioflow_device *device, const ioflow_flow_key *key, uint64_t now_ns) {
    uint64_t hash = ioflow_hash(IOFLOW_HASH_SEED, key->queue->by_id.key);
    hash = ioflow_hash_text(ioflow_hash_text(ioflow_hash_text(hash, key->vm), key->host), key->disk);
    ioflow_entry *entry = ioflow_table_find(&device->flows_by_identity, hash);
    while (entry != NULL && !has_key(IOFLOW_CONTAINER(entry, ioflow_flow, by_identity), key)) {
        entry = ioflow_table_find_next(entry);
    }
    ioflow_flow *flow =
        entry != NULL ? IOFLOW_CONTAINER(entry, ioflow_flow, by_identity) : create_flow(device, key, now_ns);
    if (flow == NULL) {
        return NULL;
    }
    if (entry == NULL) {
        ioflow_table_insert(&device->flows_by_identity, device->host, &flow->by_identity, hash);
    }
    flow->references++;
    ioflow_list_remove(&flow->unused);
    return flow;
}

void ioflow_flow_release(ioflow_device *device, ioflow_flow *flow, uint64_t now_ns) {
    if (flow != NULL && --flow->references == 0) {
        flow->unused_since_ns = now_ns;
        flow->disk_bytes = 0;
        ioflow_list_insert_before(&device->unused_flows, &flow->unused);
    }
}

static void free_flow(ioflow_device *device, ioflow_flow *flow) {
    for (uint32_t gate = 0; gate < flow->gate_count; gate++) {
        ioflow_bucket_release(device, flow->gates[gate].bucket);
    }
    ioflow_queue_release(device, flow->queue);
    ioflow_table_remove(&device->flows_by_identity, &flow->by_identity);
    ioflow_list_remove(&flow->in_device);
    ioflow_list_remove(&flow->unused);
    ioflow_free(device->host, flow);
}

void ioflow_flows_sweep(ioflow_device *device, uint64_t now_ns) {
    while (!ioflow_list_empty(&device->unused_flows)) {
        ioflow_flow *flow = IOFLOW_CONTAINER(device->unused_flows.next, ioflow_flow, unused);
        if (flow->unused_since_ns + UNUSED_FLOW_LIFE_NS > now_ns) {
            return;
        }
        ioflow_device_lock(device, now_ns);
        bool busy = flow->held != 0 || flow->in_flight != 0;
        device->turn.flow = device->turn.flow == flow ? NULL : device->turn.flow;
        device->spell.queue = device->spell.queue == flow->queue ? NULL : device->spell.queue;
        ioflow_device_unlock(device);
        if (busy) {
            flow->unused_since_ns = now_ns;
            ioflow_list_remove(&flow->unused);
            ioflow_list_insert_before(&device->unused_flows, &flow->unused);
        } else {
            free_flow(device, flow);
        }
    }
}

void ioflow_flows_free_all(ioflow_device *device) {
    while (!ioflow_list_empty(&device->flows)) {
        free_flow(device, IOFLOW_CONTAINER(device->flows.next, ioflow_flow, in_device));
    }
}
