#include "locks.h"

#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "calls.h"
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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static lock_owner *find(const node *file, uint64_t id) {
    lock_owner *owner = LIST_FIRST(&file->lock_owners);
    while (owner != NULL && owner->id != id) {
        owner = LIST_NEXT(owner, link);
    }
    return owner;
}

/* Under the lock. NULL, with errno set, on failure. */
static lock_owner *create_owner(const open_file *file, uint64_t id) {
    /* The owner may go on to lock through a handle with other access. */
    int descriptor = file_reopen(file, O_RDWR);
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

/* Under the lock. An owner that is waiting for another range stays. */
static void release(lock_owner *owner) {
    struct flock everything = {.l_type = F_UNLCK};
    fcntl(owner->descriptor, F_OFD_SETLK, &everything);
    if (owner->users == 0) {
        LIST_REMOVE(owner, link);
        close(owner->descriptor);
        free(owner);
    }
}

void locks_release_owner(const open_file *file, uint64_t owner_id) {
    pthread_mutex_lock(&lock);
    lock_owner *owner = find(file->node, owner_id);
    if (owner != NULL) {
        release(owner);
    }
    pthread_mutex_unlock(&lock);
}

void locks_release_file(const open_file *file) {
    pthread_mutex_lock(&lock);
    for (lock_owner *owner = LIST_FIRST(&file->node->lock_owners), *next = NULL; owner != NULL; owner = next) {
        next = LIST_NEXT(owner, link);
        if (owner->origin == file) {
            release(owner);
        }
    }
    pthread_mutex_unlock(&lock);
}

static ssize_t lock_range(call *self, const lock_request *request) {
    pthread_mutex_lock(&lock);
    lock_owner *owner = find(self->file->node, request->owner_id);
    bool nothing_to_unlock = owner == NULL && request->range.l_type == F_UNLCK;
    owner = owner != NULL || nothing_to_unlock ? owner : create_owner(self->file, request->owner_id);
    if (owner == NULL) {
        ssize_t result = nothing_to_unlock ? 0 : -errno;
        pthread_mutex_unlock(&lock);
        return result;
    }
    owner->origin = self->file;
    owner->process_id = request->range.l_pid != 0 ? request->range.l_pid : owner->process_id;
    owner->users++;
    pthread_mutex_unlock(&lock);

    struct flock range = request->range;
    range.l_pid = 0;
    ssize_t result =
        fcntl(owner->descriptor, self->interruptible ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0 ? -errno : 0;
    pthread_mutex_lock(&lock);
    owner->users--;
    pthread_mutex_unlock(&lock);
    return result;
}

static ssize_t try_lock(call *self) {
    const lock_request *request = self->data;
    if (request->flock_operation == 0) {
        return lock_range(self, request);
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

/* Under the lock. The holder of a lock is the one owner that it does not stand in the way of. */
static pid_t holder_of(const node *file, const struct flock *held) {
    for (const lock_owner *owner = LIST_FIRST(&file->lock_owners); owner != NULL; owner = LIST_NEXT(owner, link)) {
        struct flock probe = {.l_type = F_WRLCK, .l_start = held->l_start, .l_len = held->l_len};
        if (fcntl(owner->descriptor, F_OFD_GETLK, &probe) == 0 && probe.l_type == F_UNLCK) {
            return owner->process_id;
        }
    }
    return held->l_pid > 0 ? held->l_pid : 0;
}

static void test_range_lock(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info, struct flock *range) {
    open_file *file = file_of(info);
    range->l_pid = 0;
    pthread_mutex_lock(&lock);
    const lock_owner *owner = find(file->node, info->lock_owner);
    int descriptor = owner != NULL ? owner->descriptor : file_descriptor(file, file->flags);
    int error = fcntl(descriptor, F_OFD_GETLK, range) == 0 ? 0 : errno;
    if (error == 0 && range->l_type != F_UNLCK) {
        range->l_pid = holder_of(file->node, range);
    }
    pthread_mutex_unlock(&lock);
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
