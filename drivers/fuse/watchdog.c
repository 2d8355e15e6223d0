#include "watchdog.h"

#include <errno.h>
#include <search.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "stage.h"

#define PERIOD_NS 200000000L
/* PF_SIGNALED, in the flags field of /proc/PID/stat. */
#define KILLED_BY_SIGNAL 0x400UL

typedef struct caller {
    pid_t thread_id;
    pid_t process_id;
    bool killed;
} caller;

static sem_t wake;
static bool asleep = true; /* Belongs to the device lock. */

static bool read_proc(pid_t id, const char *name, char *text, size_t capacity) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    FILE *file = fopen(path, "re");
    size_t length = file != NULL ? fread(text, 1, capacity - 1, file) : 0;
    if (file != NULL) {
        (void)fclose(file);
    }
    text[length] = '\0';
    return length != 0;
}

static unsigned long long field(const char *status, const char *label, int base) {
    const char *line = strstr(status, label);
    return line != NULL ? strtoull(line + strlen(label), NULL, base) : 0;
}

static bool died_of_signal(pid_t id) {
    char stat[1024];
    const char *at = read_proc(id, "stat", stat, sizeof stat) ? strrchr(stat, ')') : NULL;
    for (int skipped = 0; at != NULL && skipped < 7; skipped++) {
        at = strchr(at + 1, ' ');
    }
    return at != NULL && (strtoul(at, NULL, 10) & KILLED_BY_SIGNAL) != 0;
}

/* A fatal signal shows as a pending SIGKILL in every thread. A thread may also just end, and leave its IO running. */
static void look_up(caller *who) {
    char status[8192];
    if (read_proc(who->thread_id, "status", status, sizeof status)) {
        who->process_id = (pid_t)field(status, "\nTgid:", 10);
        who->killed = (field(status, "\nSigPnd:", 16) & (1ULL << (SIGKILL - 1))) != 0 || died_of_signal(who->thread_id);
    } else {
        who->killed = who->process_id != 0 && died_of_signal(who->process_id);
    }
}

static int by_thread(const void *a, const void *b) {
    return ((const caller *)a)->thread_id - ((const caller *)b)->thread_id;
}

static void look_up_visit(const void *node, VISIT visit, int depth) {
    if (visit == postorder || visit == leaf) {
        look_up(*(caller *const *)node);
    }
}

static caller *find_caller(void *const *callers, const call *each) {
    caller key = {.thread_id = each->thread_id};
    caller **found = tfind(&key, callers, by_thread);
    return found != NULL ? *found : NULL;
}

static void *list_callers(uint64_t now_ns) {
    void *callers = NULL;
    stage_lock_device();
    for (const call *each = TAILQ_FIRST(calls_unfinished()); each != NULL; each = TAILQ_NEXT(each, link)) {
        bool suspect = each->interrupted || each->arrived_ns + PERIOD_NS / 2 < now_ns;
        caller *who =
            suspect && each->thread_id != 0 && find_caller(&callers, each) == NULL ? malloc(sizeof *who) : NULL;
        if (who != NULL) {
            *who = (caller){each->thread_id, each->process_id, false};
            if (tsearch(who, &callers, by_thread) == NULL) {
                free(who);
            }
        }
    }
    stage_unlock_device();
    return callers;
}

/* False when no call is left to watch. */
static bool inspect(void) {
    void *callers = list_callers(stage_now_ns());
    twalk(callers, look_up_visit);

    struct call_list cancelled = TAILQ_HEAD_INITIALIZER(cancelled);
    ioflow_device *device = stage_lock_device();
    for (call *each = TAILQ_FIRST(calls_unfinished()), *next = NULL; each != NULL; each = next) {
        next = TAILQ_NEXT(each, link);
        const caller *who = find_caller(&callers, each);
        each->process_id = who != NULL ? who->process_id : each->process_id;
        bool unwanted = (who != NULL && who->killed) || (each->interrupted && each->interruptible);
        if (unwanted && call_abandon(each, device)) {
            TAILQ_INSERT_TAIL(&cancelled, each, link);
        }
    }
    bool more = !TAILQ_EMPTY(calls_unfinished());
    asleep = !more;
    stage_unlock_device();
    tdestroy(callers, free);

    for (call *each = TAILQ_FIRST(&cancelled), *next = NULL; each != NULL; each = next) {
        next = TAILQ_NEXT(each, link);
        call_end(each, -EINTR);
    }
    calls_pump();
    return more;
}

static void *watch_loop(void *unused) {
    for (;;) {
        sem_wait(&wake);
        do {
            uint64_t due_ns = stage_now_ns() + PERIOD_NS;
            struct timespec due = {(time_t)(due_ns / 1000000000), (long)(due_ns % 1000000000)};
            sem_clockwait(&wake, CLOCK_MONOTONIC, &due);
        } while (inspect());
    }
    return NULL;
}

void watchdog_start(void) {
    sem_init(&wake, 0, 0);
    workers_start_thread(watch_loop);
}

void watchdog_watch(void) {
    if (asleep) {
        asleep = false;
        sem_post(&wake);
    }
}

static void interrupt(uint64_t unique, bool all_lock_waits) {
    stage_lock_device();
    for (call *each = TAILQ_FIRST(calls_unfinished()); each != NULL; each = TAILQ_NEXT(each, link)) {
        if (all_lock_waits ? each->request.handle == NULL : each->unique == unique) {
            each->interrupted = true;
            sem_post(&wake);
        }
    }
    stage_unlock_device();
}

void watchdog_interrupt(uint64_t unique) {
    interrupt(unique, false);
}

void watchdog_interrupt_lock_waits(void) {
    interrupt(0, true);
}
