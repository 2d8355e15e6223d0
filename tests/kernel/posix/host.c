#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS 1000000000

/* In glibc both start as all zeros. */
typedef struct monitor_parts {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
} monitor_parts;

_Static_assert(sizeof(monitor_parts) <= sizeof(host_monitor), "a monitor has room for its parts");

typedef struct start {
    void (*routine)(void *);
    void *context;
} start;

static struct timespec time_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

void host_enter(host_monitor *monitor) {
    pthread_mutex_lock(&((monitor_parts *)monitor)->mutex);
}

void host_leave(host_monitor *monitor) {
    pthread_mutex_unlock(&((monitor_parts *)monitor)->mutex);
}

void host_wait(host_monitor *monitor, uint64_t span_ns) {
    monitor_parts *parts = (monitor_parts *)monitor;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec deadline =
        time_of((uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec + (span_ns < SECOND_NS ? span_ns : SECOND_NS));
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): the callers loop. */
    pthread_cond_timedwait(&parts->condition, &parts->mutex, &deadline);
}

void host_wake_all(host_monitor *monitor) {
    pthread_cond_broadcast(&((monitor_parts *)monitor)->condition);
}

static void *run_thread(void *context) {
    start own = *(start *)context;
    free(context);
    own.routine(own.context);
    return NULL;
}

void host_start_thread(void (*routine)(void *), void *context) {
    start *own = malloc(sizeof *own);
    pthread_t thread;
    if (own == NULL) {
        abort();
    }
    *own = (start){routine, context};
    if (pthread_create(&thread, NULL, run_thread, own) != 0) {
        abort();
    }
    pthread_detach(thread);
}

void *host_thread_memory(void) {
    static _Thread_local uint64_t memory[HOST_THREAD_BYTES / sizeof(uint64_t)];
    return memory;
}

uint64_t host_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

void host_sleep(uint64_t span_ns) {
    struct timespec span = time_of(span_ns);
    (void)(span_ns == 0 ? sched_yield() : nanosleep(&span, NULL));
}

void *host_bad_page(void) {
    return mmap(NULL, 0x100000, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void host_report(const char *line) {
    (void)dprintf(STDERR_FILENO, "%s\n", line);
}

void host_exit(int status) {
    _exit(status);
}
