#include "route.h"

#include "names.h"

uint16_t ioflow_hop_count(const ioflow_stage *stage) {
    return (uint16_t)(1 + stage->declared_hops);
}

ioflow_text ioflow_hop_name(const ioflow_stage *stage, uint16_t hop) {
    return hop == 0 ? stage->host.default_hop : (ioflow_text){stage->hops[hop].name, stage->hops[hop].length};
}

static bool declare(ioflow_stage *stage, ioflow_text name) {
    uint16_t count = ioflow_hop_count(stage);
    for (uint16_t hop = 1; hop < count; hop++) {
        if (ioflow_text_equal(ioflow_hop_name(stage, hop), name)) {
            return true;
        }
    }
    if (stage->host.offer_scan == NULL || count == IOFLOW_HOPS || name.length == 0 ||
        name.length > IOFLOW_HOP_NAME_LIMIT) {
        return false;
    }
    char *space = stage->hops[count].name;
    stage->hops[count].length = ioflow_text_copy(name, &space).length;
    stage->declared_hops++;
    return true;
}

ioflow_status ioflow_declare_hops(ioflow_stage *stage, ioflow_reader *fields) {
    uint16_t before = stage->declared_hops;
    bool valid = true;
    for (uint16_t left = ioflow_read_u16(fields); valid && left != 0; left--) {
        valid = declare(stage, ioflow_read_text(fields));
    }
    if (valid && !fields->failed) {
        return IOFLOW_OK;
    }
    stage->declared_hops = before;
    return fields->failed ? IOFLOW_MALFORMED : IOFLOW_BAD_VALUE;
}

void ioflow_route_add(ioflow_route_search *search, const ioflow_routing *routing, uint64_t rank) {
    uint32_t hop = 1U << routing->next_hop;
    if ((routing->flags & IOFLOW_ROUTING_CONTINUES_BELOW) != 0) {
        search->continues_below = true;
    } else if ((routing->flags & IOFLOW_ROUTING_TAKEN_UPSTREAM) != 0) {
        search->taken_upstream |= hop;
    } else if ((routing->flags & IOFLOW_ROUTING_EXEMPT) != 0) {
        search->exempt = true;
    } else if (routing->next_hop != 0) {
        for (size_t miss = (routing->flags & IOFLOW_ROUTING_FOR_RULE_MISSES) != 0 ? 1 : 0; miss < 2; miss++) {
            search->places[miss][routing->next_hop] = (uint8_t)(1 + ioflow_min(rank, UINT8_MAX - 1));
            search->strict[miss] |= (routing->flags & IOFLOW_ROUTING_ALLOWS_UNSCANNED) != 0 ? 0 : hop;
        }
    }
}

ioflow_route ioflow_route_of(const ioflow_route_search *search, bool rule_miss, bool governed_upstream) {
    const uint8_t *places = search->places[rule_miss ? 1 : 0];
    uint32_t skipped = search->exempt ? UINT32_MAX : governed_upstream ? search->taken_upstream : 0;
    ioflow_route route = {.strict_hops = search->strict[rule_miss ? 1 : 0], .continues_below = search->continues_below};
    for (uint8_t hop = 1; hop < IOFLOW_HOPS; hop++) {
        if (places[hop] != 0 && (skipped & (1U << hop)) == 0) {
            size_t at = route.count++;
            for (; at > 0 && places[route.hops[at - 1]] > places[hop]; at--) {
                route.hops[at] = route.hops[at - 1];
            }
            route.hops[at] = hop;
        }
    }
    return route;
}
