#include "control_socket.h"

#include <endian.h>
#include <err.h>
#include <ioflow_wire.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "calls.h"
#include "stage.h"

#define REPLY_CAPACITY ((size_t)1024 * 1024)
/* A slave that stops halfway through a message, or stops reading, is dropped after this. */
#define PATIENCE_SECONDS 10

static int listener;

void control_socket_bind(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errx(1, "the socket path %s is longer than %zu bytes", path, sizeof address.sun_path - 1);
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(listener, (struct sockaddr *)&address, sizeof address) == 0) {
        errx(1, "another stage is listening on %s", path);
    }
    struct stat existing;
    if (lstat(path, &existing) == 0 && S_ISSOCK(existing.st_mode)) {
        unlink(path);
    }
    umask(077);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0) {
        err(1, "cannot create the socket %s", path);
    }
}

static bool send_all(int slave, const uint8_t *bytes, size_t length) {
    return send(slave, bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

static bool receive_all(int slave, void *bytes, size_t length) {
    return length == 0 || recv(slave, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

/* False when the connection is of no further use. */
static bool answer(int slave) {
    static uint8_t reply[REPLY_CAPACITY];
    uint32_t prefix = 0;
    size_t length = receive_all(slave, &prefix, sizeof prefix) ? le32toh(prefix) : 0;
    uint8_t *message = length >= sizeof prefix && length <= IOFLOW_MESSAGE_LIMIT ? malloc(length) : NULL;
    bool usable = message != NULL && receive_all(slave, message + sizeof prefix, length - sizeof prefix);
    if (usable) {
        memcpy(message, &prefix, sizeof prefix);
        size_t reply_length = stage_control(message, length, reply, sizeof reply);
        calls_pump();
        usable = send_all(slave, reply, reply_length);
    }
    free(message);
    return usable;
}

static bool forward_events(int slave) {
    uint8_t message[IOFLOW_EVENT_MESSAGE_LENGTH];
    ioflow_write_event(message, 0, stage_take_events());
    return send_all(slave, message, sizeof message);
}

static void serve(int slave) {
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(slave, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(slave, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (bool usable = true; usable;) {
        struct pollfd watched[] = {{slave, POLLIN, 0}, {stage_event_descriptor(), POLLIN, 0}, {listener, POLLIN, 0}};
        poll(watched, sizeof watched / sizeof *watched, -1);
        if (watched[0].revents != 0) {
            usable = answer(slave);
        } else if (watched[1].revents != 0) {
            usable = forward_events(slave);
        } else if (watched[2].revents != 0) {
            close(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        }
    }
}

static void *accept_loop(void *unused) {
    for (;;) {
        int slave = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (slave >= 0) {
            serve(slave);
            close(slave);
        } else {
            usleep(100000);
        }
    }
    return NULL;
}

void control_socket_listen(void) {
    if (listen(listener, 4) != 0) {
        err(1, "cannot listen on the control socket");
    }
    workers_start_thread(accept_loop);
}
