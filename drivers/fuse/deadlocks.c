#include "deadlocks.h"

#include <pthread.h>

/* As far as Linux follows a chain of waits. */
#define LONGEST_CHAIN 10

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, lock_wait) waits = LIST_HEAD_INITIALIZER(waits);

static const lock_wait *wait_of(uint64_t owner) {
    const lock_wait *wait = LIST_FIRST(&waits);
    while (wait != NULL && wait->waiter != owner) {
        wait = LIST_NEXT(wait, link);
    }
    return wait;
}

static void unlist(lock_wait *wait) {
    if (wait->listed) {
        LIST_REMOVE(wait, link);
        wait->listed = false;
    }
}

bool deadlocks_begin_wait(lock_wait *wait) {
    pthread_mutex_lock(&lock);
    const lock_wait *step = wait;
    for (int length = 0; step != NULL && step->holder != wait->waiter && length < LONGEST_CHAIN; length++) {
        step = wait_of(step->holder);
    }
    bool safe = step == NULL || step->holder != wait->waiter;
    if (safe) {
        LIST_INSERT_HEAD(&waits, wait, link);
        wait->listed = true;
    }
    pthread_mutex_unlock(&lock);
    return safe;
}

void deadlocks_end_wait(lock_wait *wait) {
    pthread_mutex_lock(&lock);
    unlist(wait);
    pthread_mutex_unlock(&lock);
}

void deadlocks_forget_holder(const node *file, uint64_t holder) {
    pthread_mutex_lock(&lock);
    for (lock_wait *wait = LIST_FIRST(&waits), *next = NULL; wait != NULL; wait = next) {
        next = LIST_NEXT(wait, link);
        if (wait->file == file && wait->holder == holder) {
            unlist(wait);
        }
    }
    pthread_mutex_unlock(&lock);
}
