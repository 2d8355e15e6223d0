/*
 * Who waits for whom, among the owners of byte-range locks on this mount. The kernel cannot tell: to it they are
 * open file descriptions. An edge goes whenever it may have become untrue, so a deadlock can be missed but not
 * invented.
 */
#ifndef IOFLOW_FUSE_DEADLOCKS_H
#define IOFLOW_FUSE_DEADLOCKS_H

#include "nodes.h"

typedef struct lock_wait {
    const node *file;
    uint64_t waiter;
    uint64_t holder;
    bool listed;
    LIST_ENTRY(lock_wait) link;
} lock_wait;

/* False, and nothing is recorded, if the wait would close a circle. */
bool deadlocks_begin_wait(lock_wait *wait);
void deadlocks_end_wait(lock_wait *wait);

/* The owner is giving up or weakening some lock on the file. */
void deadlocks_forget_holder(const node *file, uint64_t holder);

#endif
