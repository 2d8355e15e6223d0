#include "net.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#define MSG_NOSIGNAL 0
typedef SOCKET descriptor;
typedef int span;
#else
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>
#define closesocket close
typedef int descriptor;
typedef size_t span;
#endif

static descriptor new_socket(void) {
#ifdef _WIN32
    WSADATA data;
    WSAStartup(MAKEWORD(2, 2), &data);
    return socket(AF_INET, SOCK_STREAM, 0);
#else
    return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
#endif
}

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static intptr_t prompt(descriptor connection) {
    const int on = 1;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
    return (intptr_t)connection;
}

intptr_t net_listen(uint16_t *port) {
    descriptor listener = new_socket();
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    if (bind(listener, (struct sockaddr *)&address, length) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0) {
        return -1;
    }
    *port = ntohs(address.sin_port);
    return (intptr_t)listener;
}

intptr_t net_accept(intptr_t listener) {
    return prompt(accept((descriptor)listener, NULL, NULL));
}

intptr_t net_connect(uint16_t port) {
    descriptor connection = new_socket();
    struct sockaddr_in address = loopback(port);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
        closesocket(connection);
        return -1;
    }
    return prompt(connection);
}

bool net_read(intptr_t connection, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        long count = recv((descriptor)connection, (char *)bytes + done, (span)(length - done), 0);
        if (count <= 0) {
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

bool net_write(intptr_t connection, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        long count = send((descriptor)connection, (const char *)bytes + done, (span)(length - done), MSG_NOSIGNAL);
        if (count <= 0) {
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

void net_close(intptr_t connection) {
    closesocket((descriptor)connection);
}
