#include "heap.h"

/* On a tie `first` stays on top. */
static ioflow_heap_node *meld(ioflow_heap_node *first, ioflow_heap_node *second) {
    bool swap = ioflow_distance(first->key, second->key) < 0;
    ioflow_heap_node *parent = swap ? second : first;
    ioflow_heap_node *child = swap ? first : second;
    child->previous = parent;
    child->next = parent->child;
    if (child->next != NULL) {
        child->next->previous = child;
    }
    parent->child = child;
    parent->next = NULL;
    parent->previous = NULL;
    return parent;
}

static ioflow_heap_node *meld_siblings(ioflow_heap_node *node) {
    ioflow_heap_node *pairs = NULL;
    while (node != NULL) {
        ioflow_heap_node *partner = node->next;
        ioflow_heap_node *rest = partner != NULL ? partner->next : NULL;
        ioflow_heap_node *pair = partner != NULL ? meld(partner, node) : node;
        pair->previous = NULL;
        pair->next = pairs;
        pairs = pair;
        node = rest;
    }
    ioflow_heap_node *top = NULL;
    while (pairs != NULL) {
        ioflow_heap_node *pair = pairs;
        pairs = pair->next;
        pair->next = NULL;
        top = top != NULL ? meld(top, pair) : pair;
    }
    return top;
}

void ioflow_heap_insert(ioflow_heap *heap, ioflow_heap_node *node, uint64_t key) {
    *node = (ioflow_heap_node){.key = key};
    heap->top = heap->top != NULL ? meld(heap->top, node) : node;
}

void ioflow_heap_remove(ioflow_heap *heap, ioflow_heap_node *node) {
    if (node == heap->top) {
        heap->top = meld_siblings(node->child);
    } else if (node->previous != NULL) {
        if (node->previous->child == node) {
            node->previous->child = node->next;
        } else {
            node->previous->next = node->next;
        }
        if (node->next != NULL) {
            node->next->previous = node->previous;
        }
        ioflow_heap_node *children = meld_siblings(node->child);
        if (children != NULL) {
            heap->top = meld(heap->top, children);
        }
    }
    *node = (ioflow_heap_node){.key = node->key};
}
