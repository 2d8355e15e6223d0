/*
 * Preloaded, it adds to a process's wall clock the seconds in the file IOFLOW_CLOCK_STEP, a native int64_t that may
 * change at any time. libfaketime would do, but that it also alters the monotonic waits on which .NET depends.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int (*real_clock)(clockid_t, struct timespec *);
static _Atomic int64_t *step_seconds;

__attribute__((constructor)) static void start(void) {
    const char *path = getenv("IOFLOW_CLOCK_STEP");
    int file = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    void *mapped = mmap(NULL, sizeof *step_seconds, PROT_READ, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) {
        abort();
    }
    close(file);
    step_seconds = mapped;
    *(void **)&real_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    if (real_clock == NULL) {
        return (int)syscall(SYS_clock_gettime, clock, now);
    }
    int result = real_clock(clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        now->tv_sec += atomic_load(step_seconds);
    }
    return result;
}
