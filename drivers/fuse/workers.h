/*
 * Threads for anything that can block. The pool grows on demand, so a job never waits for another to finish, and no
 * VM can use it up. Held requests take no thread at all.
 */
#ifndef IOFLOW_FUSE_WORKERS_H
#define IOFLOW_FUSE_WORKERS_H

#include <stdbool.h>
#include <sys/queue.h>

typedef struct job {
    void (*run)(struct job *job);
    STAILQ_ENTRY(job) link;
} job;

STAILQ_HEAD(job_list, job);

void workers_submit(job *work);

/* Empties the list. */
void workers_submit_all(struct job_list *jobs);

/* From a job that will not block again: its thread takes the next job, and no other need be woken for it. */
void workers_finishing(void);

bool workers_idle(void);

/* A detached thread outside the pool. Ends the process on failure. */
void workers_start_thread(void *(*routine)(void *));

#endif
