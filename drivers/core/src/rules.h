/* A device's queuing rules, and their index. All [control]: the IO path never sees a rule. */
#ifndef IOFLOW_RULES_H
#define IOFLOW_RULES_H

#include "endpoints.h"
#include "route.h"

/* An empty text matches anything. `vm` and `share` are exact; the others are patterns. */
typedef struct ioflow_rule_fields {
    uint64_t id;
    uint64_t rank; /* The lowest wins; among equals, the first created. */
    uint64_t target_id;
    uint8_t target;
    uint8_t operations; /* A bit for each ioflow_operation. */
    ioflow_text vm;
    ioflow_text share;
    ioflow_text file;
    ioflow_text disk;
    ioflow_text host;
    ioflow_connection_pattern connection;
} ioflow_rule_fields;

typedef struct ioflow_rule {
    ioflow_rule_fields fields;
    ioflow_queue *queue;
    ioflow_bucket *cap;
    uint64_t created;
    uint32_t *anchor_count;
    ioflow_link in_device;
    ioflow_entry by_id;
    ioflow_entry by_anchor;
    ioflow_entry by_vm;
} ioflow_rule;

/* Makes a rule that has no effect until it is installed. NULL when out of memory. */
ioflow_rule *ioflow_rule_create(ioflow_device *device, const ioflow_rule_fields *fields);
void ioflow_rule_free(ioflow_device *device, ioflow_rule *rule);

/* Takes the rule over, replacing any with its id. Cannot fail. */
void ioflow_rules_install(ioflow_device *device, ioflow_rule *rule);
void ioflow_rules_remove(ioflow_device *device, uint64_t id);
void ioflow_rules_clear(ioflow_device *device);

bool ioflow_rules_name_vm(ioflow_device *device, ioflow_text vm);

/* The winning rule, or NULL. The buckets of the caps that fit are added to *buckets, and the routes to *route. */
const ioflow_rule *ioflow_rules_match(ioflow_device *device, const ioflow_identity *identity,
                                      ioflow_operation operation, ioflow_bucket **buckets, ioflow_route_search *route);

/* Adds to a list linked by next_matched, keeping it a set in order of id. */
void ioflow_bucket_list_add(ioflow_bucket **list, ioflow_bucket *bucket);

#endif
