/* An intrusive pairing heap: O(log n) amortized, and no memory of its own. Keys may wrap. */
#ifndef IOFLOW_HEAP_H
#define IOFLOW_HEAP_H

#include "basics.h"

typedef struct ioflow_heap {
    ioflow_heap_node *top;
} ioflow_heap;

void ioflow_heap_insert(ioflow_heap *heap, ioflow_heap_node *node, uint64_t key);

/* Does nothing for a node that is in no heap. */
void ioflow_heap_remove(ioflow_heap *heap, ioflow_heap_node *node);

/* Gives a node that is in the heap a new key. */
static inline void ioflow_heap_move(ioflow_heap *heap, ioflow_heap_node *node, uint64_t key) {
    ioflow_heap_remove(heap, node);
    ioflow_heap_insert(heap, node, key);
}

static inline bool ioflow_heap_due(const ioflow_heap *heap, uint64_t now) {
    return heap->top != NULL && ioflow_distance(heap->top->key, now) >= 0;
}

#endif
