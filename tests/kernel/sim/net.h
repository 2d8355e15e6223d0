/* Blocking TCP on loopback, for Linux and for Wine. A socket is negative on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Takes any free port. */
intptr_t net_listen(uint16_t *port);
intptr_t net_accept(intptr_t listener);
intptr_t net_connect(uint16_t port);
bool net_read(intptr_t connection, void *bytes, size_t length);
bool net_write(intptr_t connection, const void *bytes, size_t length);
void net_close(intptr_t connection);
