/* One call of a batch: read and checked, with all the memory it needs, but not yet in effect. All [control]. */
#ifndef IOFLOW_CHANGE_H
#define IOFLOW_CHANGE_H

#include "rules.h"
#include "wire.h"

typedef struct ioflow_change {
    ioflow_device *device;
    uint16_t kind;
    /* What the change holds, until it is applied or discarded. */
    ioflow_rule *rule;
    ioflow_queue *queue;
    ioflow_bucket *bucket;
    ioflow_bucket **buckets;
    size_t bucket_count;
    bool always_charges;
    ioflow_device_settings *settings;
    union {
        uint64_t rule_id;
        ioflow_routing routing;
        uint64_t rates[IOFLOW_CURRENCIES];
        ioflow_service service;
    } value;
} ioflow_change;

/* Fills a zeroed change from a call's record. It must be discarded afterwards, whatever the result. */
ioflow_status ioflow_change_prepare(ioflow_change *change, ioflow_stage *stage, uint16_t kind, ioflow_reader *fields);
void ioflow_change_discard(ioflow_change *change);

#endif
