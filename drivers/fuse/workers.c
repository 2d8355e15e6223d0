#include "workers.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>

#define STACK_BYTES ((size_t)512 * 1024)
#define SPARE_THREADS 4
#define IDLE_SECONDS 10

typedef struct sleeper {
    pthread_cond_t wake;
    bool woken;
    LIST_ENTRY(sleeper) link;
} sleeper;

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct job_list waiting = STAILQ_HEAD_INITIALIZER(waiting);
static LIST_HEAD(, sleeper) sleepers = LIST_HEAD_INITIALIZER(sleepers);
static unsigned threads;
static unsigned running;
/* Threads on their way to the list. While there is one, no more are woken; it wakes the next if work is left. */
static unsigned seekers;
static _Thread_local bool finishing;

static void *work_loop(void *unused);

static int start(void *(*routine)(void *)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread = 0;
    int error = pthread_create(&thread, &attributes, routine, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

/* If no thread can be made, the jobs wait for one of those that exist. */
static void find_seeker(void) {
    if (seekers != 0 || STAILQ_EMPTY(&waiting)) {
        return;
    }
    sleeper *latest = LIST_FIRST(&sleepers);
    if (latest != NULL) {
        LIST_REMOVE(latest, link);
        latest->woken = true;
        pthread_cond_signal(&latest->wake);
        seekers++;
    } else if (start(work_loop) == 0) {
        threads++;
        seekers++;
    } else if (threads == 0) {
        errx(1, "cannot start a worker thread");
    }
}

/* False when the thread is no longer needed. */
static bool sleep_until_needed(sleeper *self) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    self->woken = false;
    LIST_INSERT_HEAD(&sleepers, self, link);
    while (!self->woken) {
        if (threads <= SPARE_THREADS) {
            pthread_cond_wait(&self->wake, &lock);
        } else if (pthread_cond_timedwait(&self->wake, &lock, &deadline) == ETIMEDOUT && !self->woken &&
                   threads > SPARE_THREADS) {
            LIST_REMOVE(self, link);
            return false;
        }
    }
    return true;
}

static void *work_loop(void *unused) {
    sleeper self = {.wake = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&lock);
    for (;;) {
        seekers--;
        job *next = STAILQ_FIRST(&waiting);
        if (next == NULL) {
            if (!sleep_until_needed(&self)) {
                break;
            }
            continue;
        }
        STAILQ_REMOVE_HEAD(&waiting, link);
        running++;
        find_seeker();
        pthread_mutex_unlock(&lock);
        finishing = false;
        next->run(next);
        pthread_mutex_lock(&lock);
        running--;
        seekers += finishing ? 0 : 1;
    }
    threads--;
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&self.wake);
    return NULL;
}

void workers_submit_all(struct job_list *jobs) {
    if (!STAILQ_EMPTY(jobs)) {
        pthread_mutex_lock(&lock);
        STAILQ_CONCAT(&waiting, jobs);
        find_seeker();
        pthread_mutex_unlock(&lock);
    }
}

void workers_submit(job *work) {
    struct job_list one = STAILQ_HEAD_INITIALIZER(one);
    STAILQ_INSERT_TAIL(&one, work, link);
    workers_submit_all(&one);
}

void workers_finishing(void) {
    finishing = true;
    pthread_mutex_lock(&lock);
    seekers++;
    pthread_mutex_unlock(&lock);
}

bool workers_idle(void) {
    pthread_mutex_lock(&lock);
    bool idle = running == 0 && STAILQ_EMPTY(&waiting);
    pthread_mutex_unlock(&lock);
    return idle;
}

void workers_start_thread(void *(*routine)(void *)) {
    errno = start(routine);
    if (errno != 0) {
        err(1, "cannot start a thread");
    }
}
