/* ioflow-fuse: one stage, mounted over one folder. The slave starts it; it outlives the slave. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "calls.h"
#include "control_socket.h"
#include "credentials.h"
#include "nodes.h"
#include "scan_socket.h"
#include "session.h"
#include "stage.h"
#include "watchdog.h"

#define OPEN_FILES_GRACE_MS 3000
#define IN_FLIGHT_GRACE_MS 30000

enum { ROLE, HOST, SHARE, BACKING, MOUNT, SOCKET, OPTION_COUNT };

static void parse(int count, char **arguments, const char *values[OPTION_COUNT]) {
    static const struct option options[] = {{"role", required_argument, NULL, ROLE},
                                            {"host", required_argument, NULL, HOST},
                                            {"share", required_argument, NULL, SHARE},
                                            {"backing", required_argument, NULL, BACKING},
                                            {"mount", required_argument, NULL, MOUNT},
                                            {"socket", required_argument, NULL, SOCKET},
                                            {0}};
    int option = 0;
    while ((option = getopt_long(count, arguments, "", options, NULL)) >= 0 && option < OPTION_COUNT) {
        values[option] = optarg;
    }
    bool complete = option < 0 && optind == count;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        complete = complete && values[i] != NULL;
    }
    if (!complete || (strcmp(values[ROLE], "client") != 0 && strcmp(values[ROLE], "server") != 0)) {
        errx(2, "usage: --role client|server --host NAME --share NAME --backing DIR --mount DIR --socket PATH");
    }
}

static char *resolve_mount_point(const char *given, const char *backing) {
    /* A stage that was killed leaves its mount behind, dead. */
    struct statvfs space;
    if (statvfs(given, &space) != 0 && errno == ENOTCONN) {
        umount2(given, MNT_DETACH);
    }
    bool created = mkdir(given, 0755) == 0;
    struct stat attributes;
    char *mount_point = realpath(given, NULL);
    if (mount_point == NULL || stat(mount_point, &attributes) != 0) {
        err(1, "cannot use the mount point %s", given);
    }
    if (!S_ISDIR(attributes.st_mode)) {
        errx(1, "the mount point %s is not a folder", given);
    }
    char *outer = realpath(backing, NULL);
    size_t length = outer != NULL ? strlen(outer) : 0;
    if (outer != NULL && strncmp(mount_point, outer, length) == 0 && (mount_point[length] == '/' || length == 1)) {
        if (created) {
            rmdir(given);
        }
        errx(1, "the mount point %s is inside its own backing folder %s", given, backing);
    }
    free(outer);
    return mount_point;
}

static void wait_for(bool (*done)(void), int milliseconds) {
    for (int waited = 0; !done() && waited < milliseconds; waited += 5) {
        usleep(5000);
    }
}

/* Everything held goes down, and everything that went down is answered, before the process ends. */
static void drain_and_unmount(const char *mount_point) {
    ioflow_drain(stage_lock_device());
    stage_unlock_device();
    calls_pump();
    if (!session_ended()) {
        umount2(mount_point, MNT_DETACH);
    }
    wait_for(session_ended, OPEN_FILES_GRACE_MS);
    if (!session_ended()) {
        warnx("files under %s are still open; further IO on them will fail", mount_point);
    }
    session_stop_reading();
    watchdog_interrupt_lock_waits();
    wait_for(workers_idle, IN_FLIGHT_GRACE_MS);
}

int main(int count, char **arguments) {
    const char *values[OPTION_COUNT] = {0};
    parse(count, arguments, values);
    if (geteuid() != 0) {
        errx(1, "a stage must run as root, to serve every user's files as the backing folder would");
    }
    /* Ctrl-C is for the slave, which stops its stages in order. */
    setsid();
    (void)signal(SIGPIPE, SIG_IGN);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    /* Buffers of up to 1 MiB come and go with every request; the heap keeps them, the kernel would zero them. */
    mallopt(M_MMAP_THRESHOLD, 4 * 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 64 * 1024 * 1024);

    char *mount_point = resolve_mount_point(values[MOUNT], values[BACKING]);
    credentials_start();
    nodes_start(values[BACKING], accounts_start());
    stage_start(strcmp(values[ROLE], "client") == 0 ? IOFLOW_ROLE_CLIENT : IOFLOW_ROLE_SERVER, values[HOST],
                values[SHARE], values[BACKING]);
    control_socket_bind(values[SOCKET]);
    scan_socket_start(values[SOCKET]);
    calls_start();
    watchdog_start();
    session_start(mount_point);
    control_socket_listen();

    int received = 0;
    sigwait(&stop, &received);
    drain_and_unmount(mount_point);
    unlink(values[SOCKET]);
    scan_socket_remove();
    free(mount_point);
    return 0;
}
