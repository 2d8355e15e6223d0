/*
 * ioflow-slow-disk MOUNT IOPS BYTES_PER_SECOND: a device of known capacity, for the demo, benchmarks and tests.
 *
 * It shows the files disk0.vhdx to disk63.vhdx, which read as zeros, and serves their requests first come, first
 * served, one at a time. It shares no code with the stage, and has no notion of fairness.
 */
#include <err.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#define FILES 64
#define FIRST_FILE 2
#define FILE_BYTES (1LL << 30)
#define SLOTS 65536
#define PARALLEL_DIRECT_WRITES (1U << 6)

typedef struct transfer {
    fuse_req_t fuse;
    size_t size;
    bool write;
    double done_seconds;
} transfer;

static transfer line[SLOTS];
static sem_t waiting;
static sem_t free_slots;
static double iops;
static double bytes_per_second;

static struct stat attributes_of(fuse_ino_t id) {
    mode_t mode = id == FUSE_ROOT_ID ? S_IFDIR | 0755 : S_IFREG | 0666;
    return (struct stat){.st_ino = id, .st_mode = mode, .st_nlink = 1, .st_size = FILE_BYTES};
}

static void look_up(fuse_req_t fuse, fuse_ino_t parent, const char *name) {
    char *end = NULL;
    unsigned long number = strncmp(name, "disk", 4) == 0 ? strtoul(name + 4, &end, 10) : FILES;
    if (number >= FILES || strcmp(end, ".vhdx") != 0) {
        fuse_reply_err(fuse, ENOENT);
        return;
    }
    struct fuse_entry_param entry = {.ino = FIRST_FILE + number, .attr_timeout = 3600, .entry_timeout = 3600};
    entry.attr = attributes_of(entry.ino);
    fuse_reply_entry(fuse, &entry);
}

static void get_attributes(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    struct stat attributes = attributes_of(id);
    fuse_reply_attr(fuse, &attributes, 3600);
}

static void open_file(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    struct fuse_open_out opened = {.open_flags = FOPEN_DIRECT_IO | PARALLEL_DIRECT_WRITES};
    fuse_reply_buf(fuse, (const char *)&opened, sizeof opened);
}

/* Service starts when the one before ends, on paper; so a late wake-up delays a reply but costs no capacity. */
static void enqueue(fuse_req_t fuse, size_t size, bool write) {
    static size_t next;
    static double busy_until_seconds;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double now_seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    double transfer_seconds = (double)size / bytes_per_second;
    busy_until_seconds = (busy_until_seconds > now_seconds ? busy_until_seconds : now_seconds) +
                         (transfer_seconds > 1 / iops ? transfer_seconds : 1 / iops);
    while (sem_wait(&free_slots) != 0) {
    }
    line[next++ % SLOTS] = (transfer){fuse, size, write, busy_until_seconds};
    sem_post(&waiting);
}

static void read_file(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *info) {
    enqueue(fuse, size, false);
}

static void write_file(fuse_req_t fuse, fuse_ino_t id, const char *data, size_t size, off_t offset,
                       struct fuse_file_info *info) {
    enqueue(fuse, size, true);
}

static void *serve(void *unused) {
    static char zeros[1024 * 1024];
    prctl(PR_SET_TIMERSLACK, 1000UL);
    for (size_t next = 0;; next++) {
        while (sem_wait(&waiting) != 0) {
        }
        transfer current = line[next % SLOTS];
        sem_post(&free_slots);
        struct timespec done = {(time_t)current.done_seconds, 0};
        done.tv_nsec = (long)((current.done_seconds - (double)done.tv_sec) * 1e9);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &done, NULL);
        if (current.write) {
            fuse_reply_write(current.fuse, current.size);
        } else {
            fuse_reply_buf(current.fuse, zeros, current.size);
        }
    }
    return NULL;
}

static void negotiate(void *unused, struct fuse_conn_info *connection) {
    connection->max_background = UINT16_MAX;
    connection->max_write = 1024 * 1024;
}

int main(int count, char **arguments) {
    if (count != 4 || (iops = strtod(arguments[2], NULL)) <= 0 ||
        (bytes_per_second = strtod(arguments[3], NULL)) <= 0) {
        errx(2, "usage: MOUNT IOPS BYTES_PER_SECOND");
    }
    const struct fuse_lowlevel_ops operations = {.init = negotiate,
                                                 .lookup = look_up,
                                                 .getattr = get_attributes,
                                                 .open = open_file,
                                                 .read = read_file,
                                                 .write = write_file};
    char *options[] = {arguments[0], "-o", "allow_other,fsname=ioflow-slow-disk"};
    struct fuse_args fuse_arguments = FUSE_ARGS_INIT(3, options);
    struct fuse_session *session = fuse_session_new(&fuse_arguments, &operations, sizeof operations, NULL);
    sem_init(&waiting, 0, 0);
    sem_init(&free_slots, 0, SLOTS);
    pthread_t server = 0;
    if (session == NULL || fuse_set_signal_handlers(session) != 0 || pthread_create(&server, NULL, serve, NULL) != 0 ||
        fuse_session_mount(session, arguments[1]) != 0) {
        errx(1, "cannot mount %s", arguments[1]);
    }
    fuse_session_loop(session);
    fuse_session_unmount(session);
    return 0;
}
