/* A stage's next hops, and the route that a handle's rules add up to. All [control]. */
#ifndef IOFLOW_ROUTE_H
#define IOFLOW_ROUTE_H

#include "model.h"
#include "wire.h"

/* What the rules that fit a handle say of its route, before it is known whether the handle is a rule miss. */
typedef struct ioflow_route_search {
    /* For every handle, and for a rule miss as well: each hop's place in the chain, from 1; 0 if it is not on it. */
    uint8_t places[2][IOFLOW_HOPS];
    uint32_t strict[2];
    uint32_t taken_upstream;
    bool exempt;
    bool continues_below;
} ioflow_route_search;

/* Adds names to the stage's hops, all or none. A hop keeps its index for as long as the stage lives. */
ioflow_status ioflow_declare_hops(ioflow_stage *stage, ioflow_reader *fields);

uint16_t ioflow_hop_count(const ioflow_stage *stage);
ioflow_text ioflow_hop_name(const ioflow_stage *stage, uint16_t hop);

void ioflow_route_add(ioflow_route_search *search, const ioflow_routing *routing, uint64_t rank);

/* Each hop comes once, so no route has a loop. */
ioflow_route ioflow_route_of(const ioflow_route_search *search, bool rule_miss, bool governed_upstream);

#endif
