/* Unix sockets for the slave, which only root can use. */
#ifndef IOFLOW_FUSE_SOCKETS_H
#define IOFLOW_FUSE_SOCKETS_H

#include <stdbool.h>
#include <stddef.h>

/* Ends the process on failure. */
int socket_bind(const char *path);

/* A slave that stops halfway through a message, or stops reading, makes a call on the connection fail after 10 s. */
int socket_accept(int listener);

bool socket_send(int slave, const void *bytes, size_t length);
bool socket_receive(int slave, void *bytes, size_t length);

#endif
