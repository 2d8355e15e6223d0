#include "calls.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "files.h"
#include "scans.h"
#include "session.h"
#include "stage.h"
#include "watchdog.h"

#define LINE_POLL_MICROSECONDS 100
#define TIMER_SPACING_NS 100000

/* These belong to the device lock. */
static struct call_list unfinished = TAILQ_HEAD_INITIALIZER(unfinished);
static uint64_t timer_due_ns = IOFLOW_NEVER;

static int timer;

static call *call_of(ioflow_request *request) {
    return (call *)(void *)((char *)request - offsetof(call, request));
}

/* Ends a hold of the device lock: collects what is ready, sets the timer, and starts the work outside the lock. */
static void pump_and_unlock(ioflow_device *device, uint64_t now_ns, job *first) {
    struct job_list ready = STAILQ_HEAD_INITIALIZER(ready);
    if (first != NULL) {
        STAILQ_INSERT_TAIL(&ready, first, link);
    }
    for (ioflow_request *next = ioflow_next(device, now_ns); next != NULL; next = ioflow_next(device, now_ns)) {
        STAILQ_INSERT_TAIL(&ready, &call_of(next)->work, link);
    }
    uint64_t wake_ns = ioflow_wake_time_ns(device);
    wake_ns = wake_ns > now_ns + TIMER_SPACING_NS ? wake_ns : now_ns + TIMER_SPACING_NS;
    if (wake_ns < timer_due_ns) {
        timer_due_ns = wake_ns;
        struct itimerspec due = {.it_value = {(time_t)(wake_ns / 1000000000), (long)(wake_ns % 1000000000)}};
        timerfd_settime(timer, TFD_TIMER_ABSTIME, &due, NULL);
    }
    stage_unlock_device();
    workers_submit_all(&ready);
}

void calls_pump(void) {
    ioflow_device *device = stage_lock_device();
    pump_and_unlock(device, stage_now_ns(), NULL);
}

static void *timer_loop(void *unused) {
    for (;;) {
        uint64_t expirations = 0;
        if (read(timer, &expirations, sizeof expirations) > 0) {
            ioflow_device *device = stage_lock_device();
            timer_due_ns = IOFLOW_NEVER;
            pump_and_unlock(device, stage_now_ns(), NULL);
        }
    }
    return NULL;
}

static void ignore_signal(int number) {
}

void calls_start(void) {
    struct sigaction without_restart = {.sa_handler = ignore_signal};
    sigaction(CALL_ABANDON_SIGNAL, &without_restart, NULL);
    timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0) {
        err(1, "cannot create a timer");
    }
    workers_start_thread(timer_loop);
}

static void unlist(call *self) {
    TAILQ_REMOVE(&unfinished, self, link);
    if (self->line != NULL) {
        TAILQ_REMOVE(self->line, self, in_line);
    }
    account_remove_call(self->owner, self->payload_bytes);
}

void call_end(call *self, ssize_t result) {
    self->kind->reply(self, result);
    if (self->request.scan != NULL) {
        scan_release(self->request.scan);
    } else {
        free(self->data);
    }
    free(self);
}

static void run(job *work) {
    call *self = (call *)work;
    stage_lock_device();
    while (self->line != NULL && TAILQ_FIRST(self->line) != self) {
        stage_unlock_device();
        usleep(LINE_POLL_MICROSECONDS);
        stage_lock_device();
    }
    self->worker = pthread_self();
    self->performing = true;
    stage_unlock_device();

    /* A signal meant for this thread's previous call must not fail this one. */
    ssize_t result = self->request.verdict == IOFLOW_PASSED ? -EINTR : scan_error(self->request.verdict);
    while (result == -EINTR && !self->abandoned) {
        result = self->kind->perform(self);
    }
    workers_finishing();

    /* The reply comes last: once it is sent, the kernel may release the handle. */
    ioflow_device *device = stage_lock_device();
    uint64_t now_ns = stage_now_ns();
    unlist(self);
    if (self->request.handle != NULL) {
        ioflow_complete(device, &self->request, result >= 0 ? (uint32_t)result : self->request.length, now_ns);
    }
    pump_and_unlock(device, now_ns, NULL);
    call_end(self, result);
}

call *call_create(fuse_req_t fuse, const call_kind *kind, struct open_file *file) {
    call *self = call_allocate(fuse, kind, file);
    if (self == NULL) {
        fuse_reply_err(fuse, ENOMEM);
    }
    return self;
}

call *call_allocate(fuse_req_t fuse, const call_kind *kind, struct open_file *file) {
    call *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->work.run = run;
    self->kind = kind;
    self->fuse = fuse;
    self->file = file;
    self->owner = file->owner;
    self->unique = session_current_request();
    self->thread_id = fuse_req_ctx(fuse)->pid;
    return self;
}

void call_submit(call *self) {
    ioflow_device *device = stage_lock_device();
    uint64_t now_ns = stage_now_ns();
    if (self->request.operation == IOFLOW_WRITE && !scan_prepare_write(self)) {
        stage_unlock_device();
        call_end(self, -ENOMEM);
        return;
    }
    self->arrived_ns = now_ns;
    TAILQ_INSERT_TAIL(&unfinished, self, link);
    if (self->line != NULL) {
        TAILQ_INSERT_TAIL(self->line, self, in_line);
    }
    self->request.crowded = account_add_call(self->owner, self->payload_bytes);
    bool passes = self->request.handle == NULL || ioflow_submit(device, &self->request, now_ns);
    watchdog_watch();
    pump_and_unlock(device, now_ns, passes ? &self->work : scan_gathering_of(self));
}

struct call_list *calls_unfinished(void) {
    return &unfinished;
}

bool call_abandon(call *self, ioflow_device *device) {
    if (self->request.handle != NULL && ioflow_cancel(device, &self->request, stage_now_ns())) {
        unlist(self);
        return true;
    }
    self->abandoned = true;
    if (self->performing) {
        pthread_kill(self->worker, CALL_ABANDON_SIGNAL);
    }
    return false;
}
