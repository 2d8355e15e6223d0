/*
 * A rule is indexed by its VM and its anchor: the longest literal start or end of its file or disk pattern.
 * A lookup hashes the starts and ends of the handle's names, so its cost does not grow with the number of rules.
 */
#include "rules.h"

#include "names.h"
#include "registry.h"

enum { ANCHOR_AT_END = 1, ANCHOR_IN_DISK = 2 };

typedef struct search {
    const ioflow_identity *identity;
    ioflow_operation operation;
    const ioflow_rule *winner;
    ioflow_bucket **buckets;
    ioflow_route_search *route;
} search;

static char anchor_byte(ioflow_text text, size_t kind, size_t index) {
    return text.bytes[(kind & ANCHOR_AT_END) != 0 ? text.length - 1 - index : index];
}

static size_t literal_length(ioflow_text pattern, size_t kind) {
    size_t limit = (size_t)ioflow_min(pattern.length, IOFLOW_ANCHOR_LIMIT);
    size_t length = 0;
    while (length < limit && !ioflow_is_wildcard(anchor_byte(pattern, kind, length))) {
        length++;
    }
    /* The slash after a `**` can match nothing. */
    if ((kind & ANCHOR_AT_END) != 0 && length != 0 && anchor_byte(pattern, kind, length - 1) == '/') {
        length--;
    }
    return length;
}

static uint64_t anchor_seed(uint64_t hash_of_vm, size_t kind) {
    return ioflow_hash(hash_of_vm, 0x100 + kind);
}

/* Of its four possible anchors a rule takes the longest that no other rule has, or else the longest. */
static void index_by_anchor(ioflow_device *device, ioflow_rule *rule) {
    ioflow_rules *rules = &device->rules;
    uint64_t hash = ioflow_hash_text(IOFLOW_HASH_SEED, rule->fields.vm);
    uint64_t best_key = anchor_seed(hash, 0);
    size_t best_score = 0;
    rule->anchor_count = &rules->anchors[rule->fields.vm.length != 0][0][0];
    for (size_t kind = 0; kind < IOFLOW_ANCHOR_KINDS; kind++) {
        ioflow_text pattern = (kind & ANCHOR_IN_DISK) != 0 ? rule->fields.disk : rule->fields.file;
        size_t length = literal_length(pattern, kind);
        uint64_t key = anchor_seed(hash, kind);
        for (size_t i = 0; i < length; i++) {
            key = ioflow_hash(key, (uint8_t)anchor_byte(pattern, kind, i));
        }
        bool unique = length != 0 && ioflow_table_find(&rules->by_anchor, key) == NULL;
        size_t score = length + (unique ? IOFLOW_ANCHOR_LIMIT : 0);
        if (score > best_score) {
            best_score = score;
            best_key = key;
            rule->anchor_count = &rules->anchors[rule->fields.vm.length != 0][kind][length];
        }
    }
    ++*rule->anchor_count;
    ioflow_table_insert(&rules->by_anchor, device->host, &rule->by_anchor, best_key);
}

ioflow_rule *ioflow_rule_create(ioflow_device *device, const ioflow_rule_fields *fields) {
    const ioflow_host *host = device->host;
    ioflow_rule *rule = ioflow_allocate(host, sizeof *rule + fields->vm.length + fields->share.length +
                                                  fields->file.length + fields->disk.length + fields->host.length);
    if (rule == NULL) {
        return NULL;
    }
    char *space = (char *)(rule + 1);
    rule->fields = *fields;
    rule->fields.vm = ioflow_text_copy(fields->vm, &space);
    rule->fields.share = ioflow_text_copy_upper(fields->share, host, &space);
    rule->fields.file = ioflow_text_copy_upper(fields->file, host, &space);
    rule->fields.disk = ioflow_text_copy_upper(fields->disk, host, &space);
    rule->fields.host = ioflow_text_copy_upper(fields->host, host, &space);
    if (fields->target == IOFLOW_TARGET_CAP) {
        rule->cap = ioflow_bucket_acquire(device, fields->target_id);
    } else {
        rule->queue = ioflow_queue_acquire(device, fields->target_id);
    }
    if (rule->cap == NULL && rule->queue == NULL) {
        ioflow_free(host, rule);
        return NULL;
    }
    return rule;
}

void ioflow_rule_free(ioflow_device *device, ioflow_rule *rule) {
    ioflow_bucket_release(device, rule->cap);
    ioflow_queue_release(device, rule->queue);
    ioflow_free(device->host, rule);
}

static size_t names_creates(const ioflow_rule *rule) {
    return (rule->fields.operations >> IOFLOW_CREATE) & 1U;
}

static void uninstall(ioflow_device *device, ioflow_rule *rule) {
    ioflow_rules *rules = &device->rules;
    --*rule->anchor_count;
    rules->naming_creates -= names_creates(rule);
    ioflow_list_remove(&rule->in_device);
    ioflow_table_remove(&rules->by_id, &rule->by_id);
    ioflow_table_remove(&rules->by_anchor, &rule->by_anchor);
    if (rule->fields.vm.length != 0) {
        ioflow_table_remove(&rules->by_vm, &rule->by_vm);
    }
    ioflow_rule_free(device, rule);
}

void ioflow_rules_remove(ioflow_device *device, uint64_t id) {
    ioflow_entry *entry = ioflow_table_find(&device->rules.by_id, id);
    if (entry != NULL) {
        uninstall(device, IOFLOW_CONTAINER(entry, ioflow_rule, by_id));
    }
}

void ioflow_rules_install(ioflow_device *device, ioflow_rule *rule) {
    ioflow_rules *rules = &device->rules;
    ioflow_rules_remove(device, rule->fields.id);
    rule->created = ++rules->created;
    rules->naming_creates += names_creates(rule);
    ioflow_list_insert_before(&rules->all, &rule->in_device);
    ioflow_table_insert(&rules->by_id, device->host, &rule->by_id, rule->fields.id);
    if (rule->fields.vm.length != 0) {
        ioflow_table_insert(&rules->by_vm, device->host, &rule->by_vm,
                            ioflow_hash_text(IOFLOW_HASH_SEED, rule->fields.vm));
    }
    index_by_anchor(device, rule);
}

void ioflow_rules_clear(ioflow_device *device) {
    while (!ioflow_list_empty(&device->rules.all)) {
        uninstall(device, IOFLOW_CONTAINER(device->rules.all.next, ioflow_rule, in_device));
    }
}

bool ioflow_rules_name_vm(ioflow_device *device, ioflow_text vm) {
    ioflow_entry *entry = ioflow_table_find(&device->rules.by_vm, ioflow_hash_text(IOFLOW_HASH_SEED, vm));
    while (entry != NULL && !ioflow_text_equal(IOFLOW_CONTAINER(entry, ioflow_rule, by_vm)->fields.vm, vm)) {
        entry = ioflow_table_find_next(entry);
    }
    return entry != NULL;
}

void ioflow_bucket_list_add(ioflow_bucket **list, ioflow_bucket *bucket) {
    while (*list != NULL && (*list)->by_id.key < bucket->by_id.key) {
        list = &(*list)->next_matched;
    }
    if (*list != bucket) {
        bucket->next_matched = *list;
        *list = bucket;
    }
}

static bool fits(const ioflow_rule_fields *rule, const search *query) {
    const ioflow_identity *identity = query->identity;
    return (rule->operations & (1U << query->operation)) != 0 &&
           ioflow_connection_fits(&rule->connection, identity->has_connection ? &identity->connection : NULL) &&
           (rule->vm.length == 0 || ioflow_text_equal(rule->vm, identity->vm)) &&
           (rule->share.length == 0 || ioflow_text_equal(rule->share, identity->share)) &&
           (rule->host.length == 0 || ioflow_glob_matches(rule->host, identity->host)) &&
           (rule->disk.length == 0 || ioflow_glob_matches(rule->disk, identity->disk)) &&
           (rule->file.length == 0 || ioflow_glob_matches(rule->file, identity->file));
}

static bool outranks(const ioflow_rule *rule, const ioflow_rule *other) {
    return other == NULL || rule->fields.rank < other->fields.rank ||
           (rule->fields.rank == other->fields.rank && rule->created < other->created);
}

static void probe(ioflow_rules *rules, uint64_t key, search *query) {
    for (ioflow_entry *entry = ioflow_table_find(&rules->by_anchor, key); entry != NULL;
         entry = ioflow_table_find_next(entry)) {
        const ioflow_rule *rule = IOFLOW_CONTAINER(entry, ioflow_rule, by_anchor);
        uint8_t target = rule->fields.target;
        if ((target == IOFLOW_TARGET_QUEUE && !outranks(rule, query->winner)) || !fits(&rule->fields, query)) {
            continue;
        }
        if (target == IOFLOW_TARGET_CAP) {
            ioflow_bucket_list_add(query->buckets, rule->cap);
        } else if (target == IOFLOW_TARGET_ROUTE) {
            ioflow_route_add(query->route, &rule->queue->routing, rule->fields.rank);
        } else {
            query->winner = rule;
        }
    }
}

static void probe_anchors(ioflow_rules *rules, ioflow_text vm, search *query) {
    uint64_t hash = ioflow_hash_text(IOFLOW_HASH_SEED, vm);
    if (rules->anchors[vm.length != 0][0][0] != 0) {
        probe(rules, anchor_seed(hash, 0), query);
    }
    for (size_t kind = 0; kind < IOFLOW_ANCHOR_KINDS; kind++) {
        ioflow_text name = (kind & ANCHOR_IN_DISK) != 0 ? query->identity->disk : query->identity->file;
        const uint32_t *counts = rules->anchors[vm.length != 0][kind];
        uint64_t key = anchor_seed(hash, kind);
        for (size_t length = 1; length <= name.length && length <= IOFLOW_ANCHOR_LIMIT; length++) {
            key = ioflow_hash(key, (uint8_t)anchor_byte(name, kind, length - 1));
            if (counts[length] != 0) {
                probe(rules, key, query);
            }
        }
    }
}

const ioflow_rule *ioflow_rules_match(ioflow_device *device, const ioflow_identity *identity,
                                      ioflow_operation operation, ioflow_bucket **buckets, ioflow_route_search *route) {
    search query = {identity, operation, NULL, buckets, route};
    probe_anchors(&device->rules, identity->vm, &query);
    probe_anchors(&device->rules, (ioflow_text){"", 0}, &query);
    return query.winner;
}
