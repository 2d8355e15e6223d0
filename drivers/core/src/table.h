/* An intrusive hash table on 64-bit keys, which may repeat. Used under the control lock only. */
#ifndef IOFLOW_TABLE_H
#define IOFLOW_TABLE_H

#include "basics.h"

#define IOFLOW_HASH_SEED UINT64_C(0xcbf29ce484222325)

typedef struct ioflow_entry {
    uint64_t key;
    struct ioflow_entry *next;
    struct ioflow_entry **back;
} ioflow_entry;

/* All zeros is an empty table. It must not move while it has entries. */
typedef struct ioflow_table {
    ioflow_entry **slots;
    size_t slot_count;
    size_t count;
    ioflow_entry *only_slot;
} ioflow_table;

/* Cannot fail: a table that can't grow gets slower. */
void ioflow_table_insert(ioflow_table *table, const ioflow_host *host, ioflow_entry *entry, uint64_t key);
void ioflow_table_remove(ioflow_table *table, ioflow_entry *entry);
ioflow_entry *ioflow_table_find(const ioflow_table *table, uint64_t key);
ioflow_entry *ioflow_table_find_next(const ioflow_entry *entry);
void ioflow_table_free(ioflow_table *table, const ioflow_host *host);

/* FNV-1a, one step. */
static inline uint64_t ioflow_hash(uint64_t hash, uint64_t value) {
    return (hash ^ value) * UINT64_C(0x100000001b3);
}

uint64_t ioflow_hash_text(uint64_t hash, ioflow_text text);

#endif
