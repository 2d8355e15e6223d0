#include "endpoints.h"

static bool read_endpoint(ioflow_endpoint_pattern *pattern, ioflow_reader *fields) {
    for (size_t i = 0; i < sizeof pattern->address; i++) {
        pattern->address[i] = ioflow_read_u8(fields);
    }
    pattern->prefix_bits = ioflow_read_u8(fields);
    pattern->first_port = ioflow_read_u16(fields);
    pattern->last_port = ioflow_read_u16(fields);
    return pattern->prefix_bits <= 8 * sizeof pattern->address && pattern->first_port <= pattern->last_port;
}

bool ioflow_connection_pattern_read(ioflow_connection_pattern *pattern, ioflow_reader *fields) {
    *pattern = (ioflow_connection_pattern){.given = fields->left != 0 && ioflow_read_u8(fields) != 0};
    if (!pattern->given) {
        return true;
    }
    pattern->protocol = ioflow_read_u8(fields);
    return read_endpoint(&pattern->from, fields) && read_endpoint(&pattern->to, fields);
}

static bool endpoint_fits(const ioflow_endpoint_pattern *pattern, const ioflow_endpoint *endpoint) {
    for (size_t bit = 0; bit < pattern->prefix_bits; bit += 8) {
        size_t ignored_bits = pattern->prefix_bits - bit < 8 ? 8 - (pattern->prefix_bits - bit) : 0;
        if (((pattern->address[bit / 8] ^ endpoint->address[bit / 8]) >> ignored_bits) != 0) {
            return false;
        }
    }
    return endpoint->port >= pattern->first_port && endpoint->port <= pattern->last_port;
}

bool ioflow_connection_fits(const ioflow_connection_pattern *pattern, const ioflow_connection *connection) {
    return !pattern->given ||
           (connection != NULL && (pattern->protocol == 0 || pattern->protocol == connection->protocol) &&
            endpoint_fits(&pattern->from, &connection->from) && endpoint_fits(&pattern->to, &connection->to));
}
