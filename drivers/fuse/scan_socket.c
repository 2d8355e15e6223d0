#include "scan_socket.h"

#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scans.h"
#include "sockets.h"
#include "stage.h"

#define WAIT_NS 500000000ULL

static char *path;
static int listener;

/* Taken inside the device lock. A count of offers, so that none is missed between a look and the wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t offered[IOFLOW_HOPS];
static atomic_ulong offers;

void scan_socket_offer(void *unused, uint8_t hop) {
    pthread_mutex_lock(&lock);
    offers++;
    pthread_cond_signal(&offered[hop]);
    pthread_mutex_unlock(&lock);
}

/* False once the time is up. */
static bool await_offer(uint16_t hop, unsigned long seen, uint64_t due_ns) {
    struct timespec due = {(time_t)(due_ns / 1000000000), (long)(due_ns % 1000000000)};
    pthread_mutex_lock(&lock);
    if (offers == seen) {
        pthread_cond_clockwait(&offered[hop], &lock, CLOCK_MONOTONIC, &due);
    }
    pthread_mutex_unlock(&lock);
    return stage_now_ns() < due_ns;
}

/* False when the connection is of no further use. */
static bool answer(int slave) {
    uint8_t message[IOFLOW_SCAN_MESSAGE_LENGTH];
    uint8_t header[IOFLOW_SCAN_HEADER_LIMIT];
    ioflow_handout handout;
    poll(&(struct pollfd){slave, POLLIN, 0}, 1, -1);
    if (!socket_receive(slave, message, sizeof message)) {
        return false;
    }
    uint64_t due_ns = stage_now_ns() + WAIT_NS;
    for (bool again = true; again;) {
        /* A slave that has died while it waited must not be handed a scan. */
        struct pollfd gone = {slave, POLLRDHUP, 0};
        unsigned long seen = offers;
        if (poll(&gone, 1, 0) > 0 || !stage_exchange_scan(message, sizeof message, header, &handout)) {
            return false;
        }
        calls_pump();
        again = handout.scan == NULL && handout.may_wait && await_offer(handout.hop, seen, due_ns);
    }
    bool sent = socket_send(slave, header, handout.header_length);
    if (handout.scan != NULL) {
        sent = sent && socket_send(slave, handout.data, handout.data_length);
        scan_release(handout.scan);
    }
    return sent;
}

/* Each thread starts its successor, and then serves the connection that it has accepted. */
static void *accept_and_serve(void *unused) {
    int slave = socket_accept(listener);
    workers_start_thread(accept_and_serve);
    while (answer(slave)) {
    }
    close(slave);
    return NULL;
}

void scan_socket_start(const char *control_path) {
    if (asprintf(&path, "%s.scan", control_path) < 0) {
        err(1, "cannot name the scan socket");
    }
    for (size_t hop = 0; hop < IOFLOW_HOPS; hop++) {
        pthread_cond_init(&offered[hop], NULL);
    }
    listener = socket_bind(path);
    if (listen(listener, SOMAXCONN) != 0) {
        err(1, "cannot listen on the scan socket");
    }
    workers_start_thread(accept_and_serve);
}

void scan_socket_remove(void) {
    unlink(path);
}
