#include "table.h"

static size_t index_of(const ioflow_table *table, uint64_t key) {
    uint64_t mixed = (key ^ (key >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed >> 32) & (table->slot_count - 1);
}

static void chain(ioflow_table *table, ioflow_entry *entry) {
    ioflow_entry **slot = table->slots != NULL ? &table->slots[index_of(table, entry->key)] : &table->only_slot;
    entry->next = *slot;
    entry->back = slot;
    if (entry->next != NULL) {
        entry->next->back = &entry->next;
    }
    *slot = entry;
}

static void rechain(ioflow_table *table, ioflow_entry *entry) {
    while (entry != NULL) {
        ioflow_entry *next = entry->next;
        chain(table, entry);
        entry = next;
    }
}

static void grow(ioflow_table *table, const ioflow_host *host) {
    size_t slot_count = table->slot_count == 0 ? 16 : table->slot_count * 2;
    ioflow_entry **slots = host->allocate(host->context, slot_count * sizeof(ioflow_entry *));
    if (slots == NULL) {
        return;
    }
    ioflow_table old = *table;
    *table = (ioflow_table){.slots = slots, .slot_count = slot_count, .count = old.count};
    rechain(table, old.only_slot);
    for (size_t i = 0; i < old.slot_count; i++) {
        rechain(table, old.slots[i]);
    }
    ioflow_table_free(&old, host);
}

void ioflow_table_insert(ioflow_table *table, const ioflow_host *host, ioflow_entry *entry, uint64_t key) {
    /* Half empty, so that a key that is not there seldom costs a second cache miss. */
    if (2 * ++table->count > table->slot_count) {
        grow(table, host);
    }
    entry->key = key;
    chain(table, entry);
}

void ioflow_table_remove(ioflow_table *table, ioflow_entry *entry) {
    *entry->back = entry->next;
    if (entry->next != NULL) {
        entry->next->back = entry->back;
    }
    table->count--;
}

static ioflow_entry *seek(ioflow_entry *entry, uint64_t key) {
    while (entry != NULL && entry->key != key) {
        entry = entry->next;
    }
    return entry;
}

ioflow_entry *ioflow_table_find(const ioflow_table *table, uint64_t key) {
    return seek(table->slots != NULL ? table->slots[index_of(table, key)] : table->only_slot, key);
}

ioflow_entry *ioflow_table_find_next(const ioflow_entry *entry) {
    return seek(entry->next, entry->key);
}

void ioflow_table_free(ioflow_table *table, const ioflow_host *host) {
    if (table->slots != NULL) {
        host->free(host->context, table->slots);
    }
}

uint64_t ioflow_hash_text(uint64_t hash, ioflow_text text) {
    for (size_t i = 0; i < text.length; i++) {
        hash = ioflow_hash(hash, (uint8_t)text.bytes[i]);
    }
    return hash;
}
