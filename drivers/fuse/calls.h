/* FUSE requests whose reply is deferred: those that the core may hold, and those that wait for a lock. */
#ifndef IOFLOW_FUSE_CALLS_H
#define IOFLOW_FUSE_CALLS_H

#include <fuse_lowlevel.h>
#include <ioflow.h>
#include <pthread.h>
#include <stdatomic.h>

#include "accounts.h"
#include "workers.h"

/* Makes a worker's system call return EINTR. */
#define CALL_ABANDON_SIGNAL SIGUSR1

typedef struct call call;
TAILQ_HEAD(call_list, call);

typedef struct call_kind {
    /* Does the work, on a worker. Returns a count, or minus an errno. */
    ssize_t (*perform)(call *self);
    /* Replies, without blocking. A cancelled call gets here with -EINTR and was never performed. */
    void (*reply)(call *self, ssize_t result);
} call_kind;

struct call {
    job work;
    const call_kind *kind;
    fuse_req_t fuse;
    struct open_file *file;
    ioflow_request request; /* The core sees the call only if request.handle is set. */
    int flags;
    void *data; /* Freed with the call, or with its scan. */
    size_t payload_bytes;
    account *owner;
    /* If set, the call is performed only after those that joined this line before it. */
    struct call_list *line;
    /* EINTR is a valid answer to any signal, not only to a fatal one. */
    bool interruptible;
    atomic_bool abandoned;

    /* These belong to the device lock. */
    TAILQ_ENTRY(call) link;
    TAILQ_ENTRY(call) in_line;
    uint64_t unique;
    uint64_t arrived_ns;
    pid_t thread_id;
    pid_t process_id;
    bool interrupted;
    bool performing;
    pthread_t worker;
};

void calls_start(void);

/* NULL, and the request is answered, when out of memory. */
call *call_create(fuse_req_t fuse, const call_kind *kind, struct open_file *file);
/* The same, but it answers nothing. */
call *call_allocate(fuse_req_t fuse, const call_kind *kind, struct open_file *file);
void call_submit(call *self);

/* Replies and frees. For a call that was never submitted, or that call_abandon gave back. */
void call_end(call *self, ssize_t result);

/* Sends down whatever the core will release. */
void calls_pump(void);

/* Under the device lock: every unfinished call, oldest first. */
struct call_list *calls_unfinished(void);

/* Under the device lock. True when the call was held and is now the caller's to end; otherwise it is told to stop. */
bool call_abandon(call *self, ioflow_device *device);

#endif
