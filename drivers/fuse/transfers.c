/* Reads, writes and flushes. The handlers run on the thread that reads the kernel's queue, and never block. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "credentials.h"
#include "files.h"
#include "operations.h"

#define DIRECT_IO_ALIGNMENT 4096

static bool allocate_buffer(call *self) {
    size_t size = (self->request.length / DIRECT_IO_ALIGNMENT + 1) * (size_t)DIRECT_IO_ALIGNMENT;
    self->data = self->data != NULL ? self->data : aligned_alloc(DIRECT_IO_ALIGNMENT, size);
    return self->data != NULL;
}

static ssize_t perform_read(call *self) {
    int descriptor = file_descriptor(self->file, self->flags);
    if (descriptor < 0 || !allocate_buffer(self)) {
        return -errno;
    }
    ssize_t count = pread(descriptor, self->data, self->request.length, (off_t)self->request.offset);
    return count < 0 ? -errno : count;
}

static ssize_t perform_write(call *self) {
    int descriptor = file_descriptor(self->file, self->flags);
    if (descriptor < 0) {
        return -errno;
    }
    int sync = ((self->flags & O_DSYNC) != 0 ? RWF_DSYNC : 0) | ((self->flags & O_SYNC) == O_SYNC ? RWF_SYNC : 0);
    struct iovec data = {self->data, self->request.length};
    credentials_act_as_caller(self->fuse);
    ssize_t count = pwritev2(descriptor, &data, 1, (off_t)self->request.offset, sync);
    return count < 0 ? -errno : count;
}

static ssize_t perform_flush(call *self) {
    int descriptor = file_descriptor(self->file, self->file->flags);
    return (self->flags != 0 ? fdatasync(descriptor) : fsync(descriptor)) != 0 ? -errno : 0;
}

static void reply(call *self, ssize_t result) {
    if (result < 0 || self->request.operation == IOFLOW_FLUSH) {
        fuse_reply_err(self->fuse, (int)-result);
    } else if (self->request.operation == IOFLOW_READ) {
        fuse_reply_buf(self->fuse, self->data, (size_t)result);
    } else {
        fuse_reply_write(self->fuse, (size_t)result);
    }
}

static call *create(fuse_req_t fuse, const struct fuse_file_info *info, ioflow_operation operation, size_t size,
                    off_t offset) {
    static const call_kind kinds[] = {[IOFLOW_READ] = {perform_read, reply},
                                      [IOFLOW_WRITE] = {perform_write, reply},
                                      [IOFLOW_FLUSH] = {perform_flush, reply}};
    open_file *file = file_of(info);
    call *self = call_create(fuse, &kinds[operation], file);
    if (self != NULL) {
        self->request = (ioflow_request){
            .handle = file->handle, .operation = operation, .length = (uint32_t)size, .offset = (uint64_t)offset};
        /* A page of a mapping is written where it belongs, whatever the flags of the handle that the kernel picked. */
        self->flags = info->writepage != 0 ? 0 : info->flags;
        self->interruptible = file->tagged;
    }
    return self;
}

static void read_file(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *info) {
    call *self = create(fuse, info, IOFLOW_READ, size, offset);
    if (self != NULL) {
        call_submit(self);
    }
}

static void write_file(fuse_req_t fuse, fuse_ino_t id, const char *data, size_t size, off_t offset,
                       struct fuse_file_info *info) {
    call *self = create(fuse, info, IOFLOW_WRITE, size, offset);
    if (self != NULL && !allocate_buffer(self)) {
        call_end(self, -ENOMEM);
    } else if (self != NULL) {
        memcpy(self->data, data, size);
        self->payload_bytes = size;
        /* The kernel splits a large asynchronous append into pieces, which must land in order. */
        self->line = (self->flags & O_APPEND) != 0 ? &self->file->appends : NULL;
        call_submit(self);
    }
}

static void sync_file(fuse_req_t fuse, fuse_ino_t id, int data_only, struct fuse_file_info *info) {
    call *self = create(fuse, info, IOFLOW_FLUSH, 0, 0);
    if (self != NULL) {
        self->flags = data_only;
        call_submit(self);
    }
}

void transfers_register(struct fuse_lowlevel_ops *operations) {
    operations->read = read_file;
    operations->write = write_file;
    operations->fsync = sync_file;
}
