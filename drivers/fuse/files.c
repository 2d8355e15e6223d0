#include "files.h"

#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "credentials.h"
#include "locks.h"
#include "operations.h"
#include "scans.h"
#include "stage.h"

/* FOPEN_PARALLEL_DIRECT_WRITES, which libfuse 3.14 cannot set. Without it a file's writes go one at a time. */
#define PARALLEL_DIRECT_WRITES (1U << 6)
#define CHANGEABLE_FLAGS (O_DIRECT | O_APPEND)

int file_reopen(const open_file *file, int flags) {
    bool client = stage_role() == IOFLOW_ROLE_CLIENT;
    credentials_act_as_stage();
    int descriptor =
        open(path_of_descriptor(file->node->descriptor).text, flags | O_CLOEXEC | (client ? OPEN_BY_CLIENT_STAGE : 0));
    if (descriptor >= 0 && client) {
        handle_tag tag = {.opener = file->owner->name};
        (void)snprintf(tag.host, sizeof tag.host, "%s", stage_host());
        /* This fails where no server stage is below, and nothing is lost then. But one that is may scan the file. */
        if (ioctl(descriptor, IOFLOW_TAG_HANDLE, &tag) != 0 && (errno == TAG_DETECTED || errno == TAG_UNSCANNED)) {
            int error = -scan_error(errno == TAG_DETECTED ? IOFLOW_DETECTED : IOFLOW_UNSCANNED);
            close(descriptor);
            errno = error;
            return -1;
        }
    }
    return descriptor;
}

static int descriptor_in(atomic_int *slot, const open_file *file, int flags) {
    if (*slot < 0) {
        int none = -1;
        int descriptor = file_reopen(file, flags);
        if (descriptor < 0) {
            return -1;
        }
        if (!atomic_compare_exchange_strong(slot, &none, descriptor)) {
            close(descriptor);
        }
    }
    return *slot;
}

int file_descriptor(open_file *file, int flags) {
    atomic_int *slot = &file->descriptors[((flags & O_DIRECT) != 0 ? 1 : 0) + ((flags & O_APPEND) != 0 ? 2 : 0)];
    return descriptor_in(slot, file, (file->flags & (O_ACCMODE | O_NOATIME | O_NONBLOCK)) | (flags & CHANGEABLE_FLAGS));
}

int file_reading_descriptor(open_file *file) {
    bool is_new = file->reading_descriptor < 0;
    int descriptor = descriptor_in(&file->reading_descriptor, file, O_RDONLY | O_NOATIME);
    if (is_new && descriptor >= 0) {
        /* Or each margin would read ahead what the next writes are about to replace. */
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
    }
    return descriptor;
}

void file_release(open_file *file) {
    if (--file->references != 0) {
        return;
    }
    if (file->reading_descriptor >= 0) {
        close(file->reading_descriptor);
    }
    locks_release_file(file);
    for (size_t i = 0; i < sizeof file->descriptors / sizeof *file->descriptors; i++) {
        if (file->descriptors[i] >= 0) {
            close(file->descriptors[i]);
        }
    }
    if (file->handle != NULL) {
        stage_close_handle(file->handle);
    }
    account_close(file->owner);
    node_unpin(file->node);
    free(file->path);
    free(file);
}

static ssize_t perform_open(call *self) {
    return file_descriptor(self->file, self->file->flags) < 0 ? -errno : 0;
}

/* direct_io sends every read and write here, with its caller; a page cache above the stage would hide them. */
static void reply_open(call *self, ssize_t result) {
    struct fuse_open_out opened = {.fh = (uintptr_t)self->file, .open_flags = FOPEN_DIRECT_IO | PARALLEL_DIRECT_WRITES};
    if (result < 0) {
        fuse_reply_err(self->fuse, (int)-result);
    }
    if (result < 0 || fuse_reply_buf(self->fuse, (const char *)&opened, sizeof opened) != 0) {
        file_release(self->file);
    }
}

/* As the kernel remembers it, so that a slow backing folder is not asked. */
static uint64_t size_of(const node *file) {
    struct statx status;
    return statx(file->descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) == 0 ? status.stx_size
                                                                                                     : 0;
}

static void open_regular_file(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    static const call_kind kind = {perform_open, reply_open};
    node *target = node_pin(fuse, id);
    if (target == NULL) {
        return;
    }
    uid_t uid = fuse_req_ctx(fuse)->uid;
    vm_tag opener = vm_of_uid(uid);
    account *owner = account_open(&opener);
    open_file *file = owner != NULL ? malloc(sizeof *file) : NULL;
    if (file == NULL) {
        fuse_reply_err(fuse, errno);
        account_close(owner);
        node_unpin(target);
        return;
    }
    *file = (open_file){.node = target,
                        .path = node_path(target),
                        .owner = owner,
                        .flags = info->flags,
                        .descriptors = {-1, -1, -1, -1},
                        .reading_descriptor = -1,
                        .references = 1};
    TAILQ_INIT(&file->appends);
    file->handle =
        file->path != NULL ? stage_open_handle(opener.vm, file->path, size_of(target), &target->order) : NULL;

    /* A client stage has charged its open already, and says only afterwards whose it is. */
    bool by_client = uid == 0 && stage_role() == IOFLOW_ROLE_SERVER && (info->flags & OPEN_BY_CLIENT_STAGE) != 0;
    int refusal = file->handle == NULL ? -ENOMEM : by_client ? 0 : scan_file(fuse, file, IOFLOW_ON_OPEN);
    call *opening = call_create(fuse, &kind, file);
    if (opening == NULL) {
        file_release(file);
    } else if (refusal != 0) {
        call_end(opening, refusal);
    } else {
        opening->request = (ioflow_request){.handle = by_client ? NULL : file->handle, .operation = IOFLOW_CREATE};
        call_submit(opening);
    }
}

/* Runs at every close(2). Closing a duplicate passes that on, and brings back any error of a network file system. */
static void flush(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    open_file *file = file_of(info);
    locks_release_owner(file, info->lock_owner);
    int duplicate = dup(file_descriptor(file, file->flags));
    int error = duplicate >= 0 && close(duplicate) != 0 ? errno : 0;
    int refusal = atomic_exchange(&file->written, false) ? scan_file(fuse, file, IOFLOW_ON_CLOSE) : 0;
    fuse_reply_err(fuse, refusal != 0 ? -refusal : error);
}

static void release(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    file_release(file_of(info));
    fuse_reply_err(fuse, 0);
}

static int accept_tag(fuse_req_t fuse, open_file *file, const handle_tag *tag) {
    if (fuse_req_ctx(fuse)->uid != 0 || stage_role() != IOFLOW_ROLE_SERVER) {
        return EPERM;
    }
    const char *vm = tag->opener.vm;
    if (vm[0] == '\0' || memchr(vm, '\0', sizeof tag->opener.vm) == NULL ||
        memchr(tag->host, '\0', sizeof tag->host) == NULL) {
        return EINVAL;
    }
    if (!stage_tag_handle(file->handle, vm, tag->host, file->path)) {
        return ENOMEM;
    }
    file->tagged = true;
    /* If the VM has too many files open here, this one stays on the client stage's own account. */
    account *owner = account_open(&tag->opener);
    account_close(owner != NULL ? atomic_exchange(&file->owner, owner) : NULL);
    calls_pump();
    int refusal = scan_file(fuse, file, IOFLOW_ON_OPEN);
    return refusal == 0 ? 0 : refusal == scan_error(IOFLOW_DETECTED) ? TAG_DETECTED : TAG_UNSCANNED;
}

static void control(fuse_req_t fuse, fuse_ino_t id, unsigned command, void *address, struct fuse_file_info *info,
                    unsigned flags, const void *input, size_t input_size, size_t output_size) {
    bool is_tag = command == IOFLOW_TAG_HANDLE && (flags & FUSE_IOCTL_DIR) == 0 && input_size == sizeof(handle_tag);
    int error = is_tag ? accept_tag(fuse, file_of(info), input) : ENOTTY;
    if (error != 0) {
        fuse_reply_err(fuse, error);
    } else {
        fuse_reply_ioctl(fuse, 0, NULL, 0);
    }
}

static void allocate_space(fuse_req_t fuse, fuse_ino_t id, int mode, off_t offset, off_t length,
                           struct fuse_file_info *info) {
    open_file *file = file_of(info);
    ioflow_count_bypass(stage_lock_device(), IOFLOW_BYPASS_NO_DATA, 1);
    stage_unlock_device();
    credentials_act_as_caller(fuse);
    reply_outcome(fuse, fallocate(file_descriptor(file, file->flags), mode, offset, length));
}

static void seek(fuse_req_t fuse, fuse_ino_t id, off_t offset, int whence, struct fuse_file_info *info) {
    open_file *file = file_of(info);
    off_t found = lseek(file_descriptor(file, file->flags), offset, whence);
    if (found < 0) {
        fuse_reply_err(fuse, errno);
    } else {
        fuse_reply_lseek(fuse, found);
    }
}

/* There is no copy_file_range, so the kernel copies with reads and writes, which policies govern. */
void files_register(struct fuse_lowlevel_ops *operations) {
    operations->open = open_regular_file;
    operations->flush = flush;
    operations->release = release;
    operations->ioctl = control;
    operations->fallocate = allocate_space;
    operations->lseek = seek;
}
