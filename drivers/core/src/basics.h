/* Small helpers that a freestanding build lacks, and an intrusive circular list. */
#ifndef IOFLOW_BASICS_H
#define IOFLOW_BASICS_H

#include "ioflow.h"

#define IOFLOW_MILLISECOND_NS UINT64_C(1000000)
#define IOFLOW_SECOND_NS UINT64_C(1000000000)

#define IOFLOW_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t ioflow_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t ioflow_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Virtual clocks wrap, so times are ordered by their signed distance. */
static inline int64_t ioflow_distance(uint64_t from, uint64_t to) {
    return (int64_t)(to - from);
}

static inline uint64_t ioflow_later(uint64_t a, uint64_t b) {
    return ioflow_distance(a, b) > 0 ? b : a;
}

static inline void ioflow_list_initialize(ioflow_link *list) {
    list->next = list;
    list->previous = list;
}

static inline bool ioflow_list_empty(const ioflow_link *list) {
    return list->next == list;
}

/* Before the list's head is the end of the list. */
static inline void ioflow_list_insert_before(ioflow_link *position, ioflow_link *link) {
    link->next = position;
    link->previous = position->previous;
    position->previous->next = link;
    position->previous = link;
}

/* Harmless on a link that was initialized or removed before. */
static inline void ioflow_list_remove(ioflow_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    ioflow_list_initialize(link);
}

#endif
