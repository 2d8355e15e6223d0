#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "frames.h"

typedef struct monitor_parts {
    SRWLOCK lock;
    CONDITION_VARIABLE condition;
} monitor_parts;

typedef struct start {
    void (*routine)(void *);
    void *context;
} start;

static DWORD milliseconds_of(uint64_t span_ns) {
    return span_ns == HOST_FOREVER ? INFINITE : (DWORD)((span_ns + 999999) / 1000000);
}

void host_enter(host_monitor *monitor) {
    AcquireSRWLockExclusive(&((monitor_parts *)monitor)->lock);
}

void host_leave(host_monitor *monitor) {
    ReleaseSRWLockExclusive(&((monitor_parts *)monitor)->lock);
}

void host_wait(host_monitor *monitor, uint64_t span_ns) {
    monitor_parts *parts = (monitor_parts *)monitor;
    SleepConditionVariableSRW(&parts->condition, &parts->lock, milliseconds_of(span_ns), 0);
}

void host_wake_all(host_monitor *monitor) {
    WakeAllConditionVariable(&((monitor_parts *)monitor)->condition);
}

static DWORD WINAPI run_thread(void *context) {
    start own = *(start *)context;
    free(context);
    own.routine(own.context);
    return 0;
}

void host_start_thread(void (*routine)(void *), void *context) {
    start *own = malloc(sizeof *own);
    if (own == NULL) {
        abort();
    }
    *own = (start){routine, context};
    CloseHandle(CreateThread(NULL, 0, run_thread, own, 0, NULL));
}

/* The first call comes before there is a second thread. */
void *host_thread_memory(void) {
    static DWORD slot = TLS_OUT_OF_INDEXES;
    if (slot == TLS_OUT_OF_INDEXES) {
        slot = TlsAlloc();
    }
    if (TlsGetValue(slot) == NULL) {
        TlsSetValue(slot, calloc(1, HOST_THREAD_BYTES));
    }
    return TlsGetValue(slot);
}

uint64_t host_now_ns(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (uint64_t)ticks.QuadPart * (1000000000 / (uint64_t)frequency.QuadPart);
}

void host_sleep(uint64_t span_ns) {
    Sleep(milliseconds_of(span_ns));
}

void *host_bad_page(void) {
    return VirtualAlloc(NULL, 0x100000, MEM_RESERVE, PAGE_NOACCESS);
}

void host_report(const char *line) {
    FILE *file = fopen(WINE_REPORT_FILE, "a");
    if (file != NULL) {
        (void)fputs(line, file);
        (void)fputs("\n", file);
        (void)fclose(file);
    }
}

void host_exit(int status) {
    ExitProcess((UINT)status);
}
