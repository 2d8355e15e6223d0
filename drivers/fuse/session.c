#include "session.h"

#include <err.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "credentials.h"
#include "operations.h"
#include "watchdog.h"
#include "workers.h"

/* FUSE_DIRECT_IO_ALLOW_MMAP, in the second word of flags. libfuse 3.14 cannot ask for it. */
#define ALLOW_SHARED_MMAP (1U << 4)
#define READER_NICENESS (-10)
#define LARGEST_REQUEST (1024 * 1024)

typedef struct message_job {
    job work;
    size_t size;
    _Alignas(struct fuse_in_header) char bytes[];
} message_job;

static struct fuse_session *session;
static atomic_bool ended;
static atomic_bool stopped;
static _Thread_local struct fuse_in_header current;

static void negotiate(void *unused, struct fuse_conn_info *connection) {
    connection->want |= connection->capable & (FUSE_CAP_POSIX_ACL | FUSE_CAP_DONT_MASK);
    /* The kernel must clear set-id bits itself: only it knows the caller's capabilities. */
    connection->want &= ~(unsigned)(FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_AUTO_INVAL_DATA);
    connection->max_write = LARGEST_REQUEST;
    connection->max_background = UINT16_MAX;
    connection->congestion_threshold = UINT16_MAX;
}

static ssize_t write_reply(int descriptor, struct iovec *parts, int count, void *unused) {
    if (current.opcode == FUSE_INIT && count == 2 && parts[1].iov_len == sizeof(struct fuse_init_out)) {
        ((struct fuse_init_out *)parts[1].iov_base)->flags2 |= ALLOW_SHARED_MMAP;
    }
    return writev(descriptor, parts, count);
}

static ssize_t read_request(int descriptor, void *buffer, size_t capacity, void *unused) {
    return read(descriptor, buffer, capacity);
}

static void process(void *bytes, size_t size) {
    struct fuse_buf message = {.mem = bytes, .size = size};
    memcpy(&current, bytes, sizeof current);
    fuse_session_process_buf(session, &message);
}

static void run_message(job *work) {
    message_job *message = (message_job *)work;
    credentials_act_as_stage();
    process(message->bytes, message->size);
    free(message);
}

static bool never_blocks(uint32_t opcode) {
    return opcode == FUSE_READ || opcode == FUSE_WRITE || opcode == FUSE_FSYNC || opcode == FUSE_SETLK ||
           opcode == FUSE_SETLKW || opcode == FUSE_INIT;
}

static void dispatch(const struct fuse_buf *received) {
    const struct fuse_in_header *header = received->mem;
    if (header->opcode == FUSE_INTERRUPT) {
        watchdog_interrupt(((const struct fuse_interrupt_in *)(header + 1))->unique);
        return;
    }
    message_job *message = never_blocks(header->opcode) ? NULL : malloc(sizeof *message + received->size);
    if (message == NULL) {
        process(received->mem, received->size);
        return;
    }
    message->work.run = run_message;
    message->size = received->size;
    memcpy(message->bytes, received->mem, received->size);
    workers_submit(&message->work);
}

static void *read_loop(void *unused) {
    /* With busy processors this thread must stay ahead of the workers and the callers. Workers don't inherit this. */
    sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, (id_t)gettid(), READER_NICENESS);

    struct fuse_buf buffer = {0};
    for (;;) {
        int size = fuse_session_receive_buf(session, &buffer);
        if (size > 0 && !stopped) {
            dispatch(&buffer);
        } else if (size != -EINTR && size != -EAGAIN) {
            break;
        }
    }
    free(buffer.mem);
    ended = true;
    kill(getpid(), SIGTERM);
    return NULL;
}

void session_start(const char *mount_point) {
    struct fuse_lowlevel_ops operations = {.init = negotiate};
    folders_register(&operations);
    attributes_register(&operations);
    files_register(&operations);
    transfers_register(&operations);
    locks_register(&operations);

    char *options[] = {"ioflow-fuse", "-o", "allow_other,default_permissions,fsname=ioflow,subtype=ioflow"};
    struct fuse_args arguments = FUSE_ARGS_INIT(3, options);
    session = fuse_session_new(&arguments, &operations, sizeof operations, NULL);
    fuse_opt_free_args(&arguments);
    const struct fuse_custom_io io = {.writev = write_reply, .read = read_request};
    if (session == NULL || fuse_session_mount(session, mount_point) != 0 ||
        fuse_session_custom_io(session, &io, fuse_session_fd(session)) != 0) {
        errx(1, "cannot mount %s", mount_point);
    }
    workers_start_thread(read_loop);
}

bool session_ended(void) {
    return ended;
}

void session_stop_reading(void) {
    stopped = true;
}

uint64_t session_current_request(void) {
    return current.unique;
}
