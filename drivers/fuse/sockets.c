#include "sockets.h"

#include <err.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

int socket_bind(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errx(1, "the socket path %s is longer than %zu bytes", path, sizeof address.sun_path - 1);
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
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
    return listener;
}

bool socket_send(int slave, const void *bytes, size_t length) {
    return send(slave, bytes, length, MSG_NOSIGNAL) == (ssize_t)length;
}

bool socket_receive(int slave, void *bytes, size_t length) {
    return length == 0 || recv(slave, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

/* The socket's mode keeps others out too, but only for as long as nobody changes it. */
static bool is_own_account(int peer) {
    struct ucred account;
    socklen_t size = sizeof account;
    return getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &account, &size) == 0 && account.uid == geteuid();
}

int socket_accept(int listener) {
    int slave = -1;
    while ((slave = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) < 0 || !is_own_account(slave)) {
        if (slave >= 0) {
            close(slave);
        } else {
            usleep(100000);
        }
    }
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(slave, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(slave, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return slave;
}
