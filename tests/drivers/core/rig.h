/* A host for tests: a virtual clock, counted memory that can be made to fail, and the calls as functions. */
#ifndef IOFLOW_TESTS_RIG_H
#define IOFLOW_TESTS_RIG_H

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "basics.h"
#include "endpoints.h"
#include "wire.h"

#define MS IOFLOW_MILLISECOND_NS
#define SECOND IOFLOW_SECOND_NS
#define KB 1024U
#define MB 0x100000U
#define READS_AND_WRITES 3

/* Defines a test and adds it to the run. */
#define TEST(name)                                                                                                     \
    static void name(void **state);                                                                                    \
    __attribute__((constructor)) static void add_##name(void) {                                                        \
        add_test(#name, name);                                                                                         \
    }                                                                                                                  \
    static void name(void **state)

#define assert_within(actual, expected, fraction)                                                                      \
    assert_in_range((uint64_t)((double)(actual)*1000), (uint64_t)((double)(expected)*1000 * (1 - (fraction))),         \
                    (uint64_t)((double)(expected)*1000 * (1 + (fraction))))

typedef struct test_rig {
    ioflow_stage *stage;
    ioflow_device *device;
    pthread_mutex_t device_lock;
    uint64_t now_ns;
    uint64_t timer_tick_ns;
    uint64_t sequence;
    uint64_t routes;
    uint64_t random;
    uint32_t events;
    uint32_t offered_hops;
    long live_allocations;
    long allocations;
    long failing_allocation; /* Counts down; the allocation that takes it to 0 fails. */
    ioflow_writer message;
    uint8_t reply[IOFLOW_REPLY_MINIMUM];
    ioflow_reader records; /* The last reply, after its result. */
    uint32_t failed_call;
    uint32_t device_id;
    /* Fills `reply` and returns its length. NULL for the rig's own stage. */
    size_t (*transport)(const uint8_t *bytes, size_t length);
} test_rig;

typedef struct rule_call {
    uint64_t id;
    uint64_t rank;
    uint64_t queue;
    uint64_t cap;
    bool routes;
    uint8_t operations; /* 0 stands for reads and writes. */
    const char *vm;
    const char *share;
    const char *file;
    const char *disk;
    const char *host;
    const ioflow_connection_pattern *connection;
} rule_call;

/* Rates are whole tokens per second. */
typedef struct service_call {
    uint64_t queue;
    ioflow_currency floor_currency;
    uint64_t floor;
    uint64_t weight;  /* 0 stands for 100. */
    uint8_t priority; /* 0 stands for 4. */
    uint32_t size;
    uint64_t buckets[2];
    bool always_charges;
    const ioflow_mark *mark;
    uint64_t target_ns, slack_ns;
    uint32_t ns_per_kb;
} service_call;

/* The device takes 100 us for up to 8 KB, and proportionally longer for more. */
typedef struct costs_call {
    uint32_t flags;
    uint64_t window_ns;
    uint32_t flow_depth;
    uint32_t minimum_pieces;
    bool window_is_average;
    uint64_t squeeze_bytes;
    uint64_t turn_ns;
    uint64_t hold_limit_ns; /* 0 stands for 10 s. */
} costs_call;

typedef struct flow_report {
    uint64_t id;
    uint64_t queue;
    uint32_t flags;
    char disk[64];
    char host[64];
    uint32_t held;
    uint64_t requests[3];
    uint64_t amounts[IOFLOW_CURRENCIES];
    uint64_t released, forced, cancelled, past_size, window_wait_ns, occupancy;
    uint64_t scans, detections, failed_scans;
    uint64_t written_bytes, dropped, hastened, late, late_ns, late_held_ns, disk_bytes, would_hold;
    uint64_t gate_count, gate_ids, gate_wait_ns; /* Sums over the gates. */
    uint64_t total_ns[2];                        /* Held, then below. */
    uint32_t bins[2][IOFLOW_HISTOGRAM_BINS];
} flow_report;

extern test_rig rig;

void add_test(const char *name, CMUnitTestFunction test);

void rig_start(uint64_t timer_tick_ns);
void rig_start_as(ioflow_role role, uint64_t timer_tick_ns);
/* Fails if any memory is still allocated. */
void rig_stop(void);
uint64_t rig_random(uint64_t below);

void begin_message(ioflow_record kind);
void begin_batch_at(uint64_t epoch, uint64_t sequence, uint32_t flags);
void begin_batch(void);
size_t begin_call(ioflow_record kind);
void add_rule(rule_call rule);
void remove_rule(uint64_t id);
void add_service(service_call service);
void add_routing(uint64_t queue, uint16_t hop, uint8_t flags);
/* A route rule and its queue. */
void add_route(const char *vm, uint16_t hop, uint64_t place, uint8_t flags);
void add_bucket(uint64_t id, uint64_t iops, uint64_t bytes, uint64_t device_ns);
void add_costs(costs_call costs);
/* The entries of a directory message. A host has one address. */
void add_place(const char *root, const char *share, uint32_t flags);
void add_host(const char *name, const char *account, const char *address, uint32_t flags);
void add_disk(const char *path, const char *vm, const char *host);

ioflow_status send_bytes(const uint8_t *bytes, size_t length);
ioflow_status send_message(void);

/* Sends the batch, which must succeed. */
void commit(void);

/* A message of its own. The rig's stage starts with one hop, "detour". */
void declare_hop(const char *name);

/* A message of its own. */
ioflow_status set_bypass(uint8_t on);

/* In a batch: a queue of its own for a VM, with the queue's id for the rule's. */
void add_policy(const char *vm, service_call service);

ioflow_handle *open_handle(const char *vm, const char *path, ioflow_file *file);
ioflow_status ask_for_stats(uint32_t flags, uint64_t queue, uint64_t first_flow);

/* The newest flow of a VM. */
flow_report report_of(const char *vm);
bool find_report(const char *vm, flow_report *newest);

ioflow_text text_of(const char *string);
bool text_is(ioflow_text text, const char *string);

#endif
