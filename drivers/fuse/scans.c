#include "scans.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "stage.h"

typedef struct scan {
    ioflow_scan core;
    atomic_int references;
    void *data;
    size_t reserved_bytes;
    /* For a write. */
    job gathering;
    open_file *file;
    uint64_t offset;
    /* For a whole file. */
    sem_t ended;
    ssize_t result;
} scan;

static atomic_size_t reserved_bytes;

int scan_error(ioflow_verdict verdict) {
    return verdict == IOFLOW_PASSED ? 0 : verdict == IOFLOW_DETECTED ? -EACCES : -EIO;
}

void scan_keep(ioflow_scan *core) {
    ((scan *)core)->references++;
}

void scan_release(ioflow_scan *core) {
    scan *self = (scan *)core;
    if (--self->references == 0) {
        reserved_bytes -= self->reserved_bytes;
        free(self->data);
        free(self);
    }
}

/* Returns how much there was, or -1. */
static ssize_t read_fully(int descriptor, uint8_t *to, size_t length, uint64_t offset) {
    size_t done = 0;
    for (ssize_t count = 1; done < length && count != 0;) {
        count = pread(descriptor, to + done, length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return -1;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return (ssize_t)done;
}

/* A file that may not be read, as when a server stage has found something in it, has no margins. */
static void gather(job *work) {
    scan *self = (scan *)(void *)((char *)work - offsetof(scan, gathering));
    uint8_t before[IOFLOW_SCAN_MARGIN] = {0};
    uint8_t after[IOFLOW_SCAN_MARGIN];
    size_t room = self->offset < sizeof before ? (size_t)self->offset : sizeof before;
    int descriptor = file_reading_descriptor(self->file);
    bool refused = descriptor < 0 && errno == EACCES;
    ssize_t preceding = read_fully(descriptor, before + sizeof before - room, room, self->offset - room);
    ssize_t following = read_fully(descriptor, after, sizeof after, self->offset + self->core.length);
    bool failed = !refused && (preceding < 0 || following < 0);
    file_release(self->file);

    ioflow_device *device = stage_lock_device();
    ioflow_scan_supply(device, &self->core, failed ? NULL : before, after, following > 0 ? (uint32_t)following : 0,
                       stage_now_ns());
    stage_unlock_device();
    calls_pump();
    scan_release(&self->core);
}

bool scan_prepare_write(call *write) {
    if (!ioflow_handle_is_routed(write->request.handle, IOFLOW_WRITE)) {
        return true;
    }
    scan *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return false;
    }
    self->core.data = self->data = write->data;
    self->core.length = write->request.length;
    self->core.occasion = IOFLOW_ON_WRITE;
    self->references = 1;
    self->gathering.run = gather;
    self->file = write->file;
    self->offset = write->request.offset;
    write->request.scan = &self->core;
    write->file->written = true;
    return true;
}

job *scan_gathering_of(call *self) {
    scan *own = (scan *)self->request.scan;
    if (own == NULL || !ioflow_scan_is_gathering(&own->core)) {
        return NULL;
    }
    own->references++;
    own->file->references++;
    return &own->gathering;
}

/* Leaves the scan with no data if the file cannot be read, or too much is being scanned already. */
static void read_file(scan *self, open_file *file, size_t size) {
    self->reserved_bytes = size;
    self->data = atomic_fetch_add(&reserved_bytes, size) + size <= IOFLOW_SCAN_MEMORY_LIMIT ? malloc(size) : NULL;
    if (self->data != NULL) {
        ssize_t length = read_fully(file_reading_descriptor(file), self->data, size, 0);
        self->core.data = length >= 0 ? self->data : NULL;
        self->core.length = length >= 0 ? (uint32_t)length : 0;
    }
}

static ssize_t perform_nothing(call *self) {
    return 0;
}

static void wake_opener(call *self, ssize_t result) {
    scan *own = (scan *)self->request.scan;
    own->result = result;
    sem_post(&own->ended);
}

/* An open that cannot read gets nothing from the file, and may be there to replace it. */
static bool is_wanted(const open_file *file, ioflow_occasion occasion) {
    stage_lock_device();
    bool routed = ioflow_handle_is_routed(file->handle, occasion == IOFLOW_ON_OPEN ? IOFLOW_READ : IOFLOW_WRITE);
    stage_unlock_device();
    return routed && (occasion == IOFLOW_ON_CLOSE || (file->flags & O_ACCMODE) != O_WRONLY);
}

int scan_file(fuse_req_t fuse, open_file *file, ioflow_occasion occasion) {
    static const call_kind kind = {perform_nothing, wake_opener};
    if (!is_wanted(file, occasion)) {
        return 0;
    }
    struct stat attributes;
    if (fstat(file->node->descriptor, &attributes) != 0) {
        return -errno;
    }
    if (attributes.st_size == 0 || attributes.st_size > IOFLOW_SCAN_FILE_LIMIT) {
        return 0;
    }
    /* A server stage below has scanned it too, and found something. */
    if (file_reading_descriptor(file) < 0 && errno == -scan_error(IOFLOW_DETECTED) && occasion == IOFLOW_ON_OPEN) {
        return -errno;
    }
    scan *self = calloc(1, sizeof *self);
    call *waiting = self != NULL ? call_allocate(fuse, &kind, file) : NULL;
    if (waiting == NULL) {
        free(self);
        return -ENOMEM;
    }
    self->core.occasion = occasion;
    self->references = 2;
    sem_init(&self->ended, 0, 0);
    read_file(self, file, (size_t)attributes.st_size);
    waiting->request = (ioflow_request){.handle = file->handle, .operation = IOFLOW_SCAN, .scan = &self->core};
    waiting->interruptible = file->tagged;
    call_submit(waiting);
    while (sem_wait(&self->ended) != 0) {
    }
    int result = (int)self->result;
    scan_release(&self->core);
    return result;
}
