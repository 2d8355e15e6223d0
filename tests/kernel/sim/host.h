/* What the simulation needs from the system that it runs on: Linux (posix/) or Wine (wine/). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOST_FOREVER UINT64_MAX

/* A mutex and its one condition. All zeros is a monitor that is ready for use. */
typedef struct host_monitor {
    uint64_t storage[12];
} host_monitor;

void host_enter(host_monitor *monitor);
void host_leave(host_monitor *monitor);
/* May return early. */
void host_wait(host_monitor *monitor, uint64_t span_ns);
void host_wake_all(host_monitor *monitor);

void host_start_thread(void (*routine)(void *), void *context);
/* Zeroed at first, and the calling thread's own. */
#define HOST_THREAD_BYTES 64
void *host_thread_memory(void);

uint64_t host_now_ns(void);
void host_sleep(uint64_t span_ns);

/* Memory that faults when touched. */
void *host_bad_page(void);

/* Writes a line where the test that runs the simulation will find it. */
void host_report(const char *line);
_Noreturn void host_exit(int status);
