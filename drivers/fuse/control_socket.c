#include "control_socket.h"

#include <endian.h>
#include <err.h>
#include <ioflow_wire.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "calls.h"
#include "sockets.h"
#include "stage.h"

#define REPLY_CAPACITY ((size_t)1024 * 1024)

static int listener;

void control_socket_bind(const char *path) {
    listener = socket_bind(path);
}

/* False when the connection is of no further use. */
static bool answer(int slave) {
    static uint8_t reply[REPLY_CAPACITY];
    uint32_t prefix = 0;
    size_t length = socket_receive(slave, &prefix, sizeof prefix) ? le32toh(prefix) : 0;
    uint8_t *message = length >= sizeof prefix && length <= IOFLOW_MESSAGE_LIMIT ? malloc(length) : NULL;
    bool usable = message != NULL && socket_receive(slave, message + sizeof prefix, length - sizeof prefix);
    if (usable) {
        memcpy(message, &prefix, sizeof prefix);
        size_t reply_length = stage_control(message, length, reply, sizeof reply);
        calls_pump();
        usable = socket_send(slave, reply, reply_length);
    }
    free(message);
    return usable;
}

static bool forward_events(int slave) {
    uint8_t message[IOFLOW_EVENT_MESSAGE_LENGTH];
    ioflow_write_event(message, 0, stage_take_events());
    return socket_send(slave, message, sizeof message);
}

static void serve(int slave) {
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
        int slave = socket_accept(listener);
        serve(slave);
        close(slave);
    }
    return NULL;
}

void control_socket_listen(void) {
    if (listen(listener, 4) != 0) {
        err(1, "cannot listen on the control socket");
    }
    workers_start_thread(accept_loop);
}
