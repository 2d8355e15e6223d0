/* What a rule can say of a packet's addresses, ports and protocol. */
#ifndef IOFLOW_ENDPOINTS_H
#define IOFLOW_ENDPOINTS_H

#include "wire.h"

typedef struct ioflow_endpoint_pattern {
    uint8_t address[16];
    uint8_t prefix_bits;
    uint16_t first_port;
    uint16_t last_port;
} ioflow_endpoint_pattern;

typedef struct ioflow_connection_pattern {
    bool given;       /* If not, it fits anything, frames that are not IP included. */
    uint8_t protocol; /* 0 is any. */
    ioflow_endpoint_pattern from;
    ioflow_endpoint_pattern to;
} ioflow_connection_pattern;

/* Reads what is left of a rule's fields. False for a bad value. */
bool ioflow_connection_pattern_read(ioflow_connection_pattern *pattern, ioflow_reader *fields);

/* `connection` is NULL for anything but an IP packet. */
bool ioflow_connection_fits(const ioflow_connection_pattern *pattern, const ioflow_connection *connection);

#endif
