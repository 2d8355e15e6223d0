/*
 * Hints to the processor, which change no result. Between two requests of a flow, other work pushes what they need
 * out of the cache. Asked for together and early, it comes back in the time of two misses, not ten. All [device].
 */
#ifndef IOFLOW_FETCH_H
#define IOFLOW_FETCH_H

#include "model.h"

/* With fewer requests held, a flow is still in the cache when its turn comes. */
#define IOFLOW_LONG_BACKLOG 1024
#define IOFLOW_CACHE_LINE 64

#if defined(_MSC_VER) && !defined(__clang__)
void _m_prefetchw(volatile const void *address);
#pragma intrinsic(_m_prefetchw)
#define IOFLOW_FETCH_LINE(address) _m_prefetchw(address)
#else
#define IOFLOW_FETCH_LINE(address) __builtin_prefetch(address, 1)
#endif

/* Starts to bring memory into the processor's cache, and does not wait for it. */
static inline void ioflow_fetch(const void *start, size_t size) {
    for (size_t offset = 0; offset < size; offset += IOFLOW_CACHE_LINE) {
        IOFLOW_FETCH_LINE((const char *)start + offset);
    }
    IOFLOW_FETCH_LINE((const char *)start + size - 1);
}

static inline void ioflow_fetch_flow(const ioflow_flow *flow) {
    ioflow_fetch(&flow->queue, sizeof *flow - offsetof(ioflow_flow, queue) + sizeof *flow->gates);
}

static inline void ioflow_fetch_queue(const ioflow_queue *queue) {
    ioflow_fetch(&queue->service, sizeof *queue - offsetof(ioflow_queue, service));
}

static inline void ioflow_fetch_first_bucket(const ioflow_flow *flow) {
    if (flow->gate_count != 0) {
        ioflow_fetch(flow->gates->bucket->rates, sizeof(ioflow_bucket) - offsetof(ioflow_bucket, rates));
    }
}

static inline void ioflow_fetch_for_submission(ioflow_device *device, const ioflow_flow *flow) {
    if (device->last_flow != (uintptr_t)flow) {
        device->last_flow = (uintptr_t)flow;
        ioflow_fetch_flow(flow);
        ioflow_fetch_queue(flow->queue);
        ioflow_fetch_first_bucket(flow);
    }
}

/* For the flow that has been chosen: its head, the request behind that, and what they pay. */
static inline void ioflow_fetch_for_service(const ioflow_device *device, const ioflow_flow *flow) {
    if (device->held >= IOFLOW_LONG_BACKLOG) {
        ioflow_fetch_first_bucket(flow);
        ioflow_fetch(flow->head, sizeof *flow->head);
        ioflow_fetch(flow->head->handle, sizeof *flow->head->handle);
        IOFLOW_FETCH_LINE(flow->head->in_line.next);
    }
}

static inline void ioflow_fetch_first_flow(const ioflow_queue *queue) {
    ioflow_fetch_queue(queue);
    if (queue->ready_flows.top != NULL) {
        ioflow_fetch_flow(IOFLOW_CONTAINER(queue->ready_flows.top, ioflow_flow, waiting));
    }
}

/* Once a request is charged, the heap in which it has moved its queue may have another on top. */
static inline void ioflow_fetch_next(const ioflow_device *device, const ioflow_request *charged) {
    if (device->held < IOFLOW_LONG_BACKLOG) {
        return;
    }
    const ioflow_heap *by_weight = &device->by_weight[charged->flow->queue->service.priority];
    if (charged->for_floor && device->by_floor.top != NULL) {
        ioflow_fetch_first_flow(IOFLOW_CONTAINER(device->by_floor.top, ioflow_queue, by_floor));
    } else if (by_weight->top != NULL) {
        ioflow_fetch_first_flow(IOFLOW_CONTAINER(by_weight->top, ioflow_queue, by_weight));
    }
}

#endif
