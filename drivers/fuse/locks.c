#include "locks.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "deadlocks.h"
#include "operations.h"

/* The kernel reports a file's last close in the background, so a lock can outlive it by a moment. */
#define CONFLICT_RETRIES 4
#define CONFLICT_PAUSE_MICROSECONDS 500U

typedef struct lock_owner {
    LIST_ENTRY(lock_owner) link;
    uint64_t id;
    const open_file *origin;
    int descriptor;
    pid_t process_id;
    unsigned users;
} lock_owner;

typedef struct lock_request {
    uint64_t owner_id;
    struct flock range;
    int flock_operation; /* 0 for a byte range. */
} lock_request;

static lock_owner *find(const node *file, uint64_t id) {
    lock_owner *owner = LIST_FIRST(&file->lock_owners);
    while (owner != NULL && owner->id != id) {
        owner = LIST_NEXT(owner, link);
    }
    return owner;
}

/* Under the node's lock. NULL, with errno set, on failure. */
static lock_owner *create_owner(const open_file *file, uint64_t id) {
    /* The owner may go on to lock through a handle with other access. That is not worth waiting for a lease. */
    int descriptor = file_reopen(file, O_RDWR | O_NONBLOCK);
    descriptor = descriptor >= 0 ? descriptor : file_reopen(file, file->flags & O_ACCMODE);
    lock_owner *owner = descriptor >= 0 ? malloc(sizeof *owner) : NULL;
    if (owner != NULL) {
        *owner = (lock_owner){.id = id, .descriptor = descriptor};
        LIST_INSERT_HEAD(&file->node->lock_owners, owner, link);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    return owner;
}

/* Under the node's lock. An owner that is waiting for another range stays. */
static void release(const node *file, lock_owner *owner) {
    deadlocks_forget_holder(file, owner->id);
    struct flock everything = {.l_type = F_UNLCK};
    fcntl(owner->descriptor, F_OFD_SETLK, &everything);
    if (owner->users == 0) {
        LIST_REMOVE(owner, link);
        close(owner->descriptor);
        free(owner);
    }
}

void locks_release_owner(const open_file *file, uint64_t owner_id) {
    pthread_mutex_lock(&file->node->lock_owners_lock);
    lock_owner *owner = find(file->node, owner_id);
    if (owner != NULL) {
        release(file->node, owner);
    }
    pthread_mutex_unlock(&file->node->lock_owners_lock);
}

void locks_release_file(const open_file *file) {
    pthread_mutex_lock(&file->node->lock_owners_lock);
    for (lock_owner *owner = LIST_FIRST(&file->node->lock_owners), *next = NULL; owner != NULL; owner = next) {
        next = LIST_NEXT(owner, link);
        if (owner->origin == file) {
            release(file->node, owner);
        }
    }
    pthread_mutex_unlock(&file->node->lock_owners_lock);
}

/* Under the node's lock. The holder of a lock is the one owner that it does not stand in the way of. */
static const lock_owner *holder_of(const node *file, const struct flock *held) {
    const lock_owner *owner = LIST_FIRST(&file->lock_owners);
    for (; owner != NULL; owner = LIST_NEXT(owner, link)) {
        struct flock probe = {.l_type = F_WRLCK, .l_start = held->l_start, .l_len = held->l_len};
        if (fcntl(owner->descriptor, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_UNLCK) {
            break;
        }
    }
    return owner;
}

/* Under the node's lock, which it gives up while it waits. */
static ssize_t wait_for_range(node *file, lock_owner *owner, struct flock range) {
    struct flock held = range;
    bool blocked = fcntl(owner->descriptor, F_OFD_GETLK, &held) == 0 && held.l_type != F_UNLCK;
    const lock_owner *holder = blocked ? holder_of(file, &held) : NULL;
    lock_wait wait = {.file = file, .waiter = owner->id, .holder = holder != NULL ? holder->id : 0};
    if (holder != NULL && !deadlocks_begin_wait(&wait)) {
        return -EDEADLK;
    }
    owner->users++;
    pthread_mutex_unlock(&file->lock_owners_lock);
    ssize_t result = fcntl(owner->descriptor, F_OFD_SETLKW, &range) != 0 ? -errno : 0;
    deadlocks_end_wait(&wait);
    pthread_mutex_lock(&file->lock_owners_lock);
    owner->users--;
    return result;
}

static ssize_t lock_range(const open_file *file, const lock_request *request, bool waits) {
    struct flock range = request->range;
    range.l_pid = 0;
    pthread_mutex_lock(&file->node->lock_owners_lock);
    lock_owner *owner = find(file->node, request->owner_id);
    ssize_t result = 0;
    if (owner == NULL && range.l_type != F_UNLCK) {
        owner = create_owner(file, request->owner_id);
        result = -errno;
    }
    if (owner != NULL) {
        owner->origin = file;
        owner->process_id = request->range.l_pid != 0 ? request->range.l_pid : owner->process_id;
        result = fcntl(owner->descriptor, F_OFD_SETLK, &range) != 0 ? -errno : 0;
        result = result == -EAGAIN && waits ? wait_for_range(file->node, owner, range) : result;
        if (result == 0 && range.l_type != F_WRLCK) {
            deadlocks_forget_holder(file->node, owner->id);
        }
    }
    pthread_mutex_unlock(&file->node->lock_owners_lock);
    return result;
}

static ssize_t try_lock(call *self) {
    const lock_request *request = self->data;
    if (request->flock_operation == 0) {
        return lock_range(self->file, request, self->interruptible);
    }
    return flock(file_descriptor(self->file, self->file->flags), request->flock_operation) != 0 ? -errno : 0;
}

static ssize_t perform(call *self) {
    ssize_t result = try_lock(self);
    for (unsigned retry = 0; result == -EAGAIN && retry < CONFLICT_RETRIES; retry++) {
        usleep(CONFLICT_PAUSE_MICROSECONDS << retry);
        result = try_lock(self);
    }
    return result;
}

static void reply(call *self, ssize_t result) {
    fuse_reply_err(self->fuse, (int)-result);
}

static void submit(fuse_req_t fuse, const struct fuse_file_info *info, lock_request request, bool waits) {
    static const call_kind kind = {perform, reply};
    call *self = call_create(fuse, &kind, file_of(info));
    if (self == NULL) {
        return;
    }
    self->interruptible = waits;
    self->data = malloc(sizeof request);
    if (self->data == NULL) {
        call_end(self, -ENOMEM);
        return;
    }
    *(lock_request *)self->data = request;
    call_submit(self);
}

static void set_range_lock(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info, struct flock *range,
                           int waits) {
    submit(fuse, info, (lock_request){info->lock_owner, *range, 0}, waits != 0 && range->l_type != F_UNLCK);
}

static void set_file_lock(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info, int operation) {
    submit(fuse, info, (lock_request){.flock_operation = operation}, (operation & (LOCK_NB | LOCK_UN)) == 0);
}

static void test_range_lock(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info, struct flock *range) {
    open_file *file = file_of(info);
    range->l_pid = 0;
    pthread_mutex_lock(&file->node->lock_owners_lock);
    const lock_owner *owner = find(file->node, info->lock_owner);
    int descriptor = owner != NULL ? owner->descriptor : file_descriptor(file, file->flags);
    int error = fcntl(descriptor, F_OFD_GETLK, range) == 0 ? 0 : errno;
    if (error == 0 && range->l_type != F_UNLCK) {
        const lock_owner *holder = holder_of(file->node, range);
        pid_t elsewhere = range->l_pid > 0 ? range->l_pid : 0;
        range->l_pid = holder != NULL ? holder->process_id : elsewhere;
    }
    pthread_mutex_unlock(&file->node->lock_owners_lock);
    if (error != 0) {
        fuse_reply_err(fuse, error);
    } else {
        fuse_reply_lock(fuse, range);
    }
}

void locks_register(struct fuse_lowlevel_ops *operations) {
    operations->getlk = test_range_lock;
    operations->setlk = set_range_lock;
    operations->flock = set_file_lock;
}
