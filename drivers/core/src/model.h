/*
 * The stage's objects. A device has rules; a rule names a queue; a queue has one flow for each VM, host, disk and
 * set of buckets that uses it; and a flow holds requests, which pass its gates (one per token bucket) before they
 * compete for the window.
 *
 * Fields marked [control] belong to the control lock, [fixed] never change, and the rest belong to the device lock.
 */
#ifndef IOFLOW_MODEL_H
#define IOFLOW_MODEL_H

#include "cost.h"
#include "heap.h"
#include "histogram.h"
#include "rate.h"
#include "table.h"

/* Read, write and create: the operations that rules can name. */
#define IOFLOW_RULED_OPERATIONS 3
#define IOFLOW_ANCHOR_KINDS 4
#define IOFLOW_ANCHOR_LIMIT 255
/* A device with this many requests is taken to be saturated, even if none waits. */
#define IOFLOW_SATURATING_DEPTH 24

typedef struct ioflow_bucket {
    ioflow_entry by_id;                 /* [control] */
    size_t references;                  /* [control] */
    struct ioflow_bucket *next_matched; /* [control] Scratch for one classification. */

    ioflow_rate rates[IOFLOW_CURRENCIES];
    /* Before now is credit; after now is debt. */
    uint64_t paid_until_ns[IOFLOW_CURRENCIES];
    ioflow_heap waiters; /* Flows, by their gate's turn. */
    ioflow_heap_node timer;
    uint64_t turn;
    uint64_t latest_turn;
    bool used;
    bool runs_ahead; /* It stays open in debt, so that its flows get the device for a whole turn at a time. */
} ioflow_bucket;

/* A latency target, as one stage sees it (JoiNS, section IV). */
typedef struct ioflow_latency {
    uint64_t target_ns; /* 0 is none. */
    /* How long a read and a write may wait here before it is at risk, less ns_per_kb for its size. */
    uint64_t slack_ns[2];
    uint32_t ns_per_kb;
} ioflow_latency;

typedef struct ioflow_service {
    ioflow_rate floor;
    ioflow_rate weight;
    uint32_t size;
    uint8_t floor_currency;
    uint8_t weight_currency;
    uint8_t priority;
    ioflow_mark mark;
    ioflow_latency latency;
} ioflow_service;

typedef struct ioflow_routing {
    uint16_t next_hop;
    uint8_t flags;
} ioflow_routing;

/* The hops before the default one, in order. */
typedef struct ioflow_route {
    uint8_t hops[IOFLOW_HOPS];
    uint8_t count;
    /* A stage below scans these requests. They take up no window here, or a slow scanner would shut it. */
    bool continues_below;
    uint32_t strict_hops; /* A bit for each whose failure denies a request. */
} ioflow_route;

typedef struct ioflow_queue {
    ioflow_entry by_id;      /* [control] */
    size_t references;       /* [control] */
    ioflow_bucket **buckets; /* [control] */
    size_t bucket_count;     /* [control] */
    ioflow_routing routing;  /* [control] */
    bool always_charges;     /* [control] Even what would be left to another stage. */

    ioflow_service service;
    uint32_t held;
    ioflow_heap ready_flows;
    uint64_t flow_turn;
    /* In the device's heaps while a flow is ready. The keys are kept in between. */
    ioflow_heap_node by_floor;
    ioflow_heap_node by_weight;
    uint64_t floor_lag_ns;
    /* The last request served by weight: how far it moved the key, and its cost. */
    uint64_t last_step;
    uint32_t last_device_ns;
    bool being_served;
} ioflow_queue;

typedef struct ioflow_gate {
    ioflow_bucket *bucket; /* [fixed] */
    uint64_t turn;
    uint64_t waited_ns;
} ioflow_gate;

typedef enum ioflow_flow_state {
    IOFLOW_FLOW_IDLE,
    IOFLOW_FLOW_AWAITING_RULE,
    IOFLOW_FLOW_AT_GATE,
    IOFLOW_FLOW_AT_DEPTH_LIMIT,
    IOFLOW_FLOW_READY
} ioflow_flow_state;

typedef enum ioflow_request_state {
    IOFLOW_REQUEST_DONE,
    IOFLOW_REQUEST_HELD,
    IOFLOW_REQUEST_IN_FLIGHT,
    IOFLOW_REQUEST_SCANNING,
    /* Held, but in no flow: a flush, or a request whose scan has ended it. */
    IOFLOW_REQUEST_UNQUEUED,
    IOFLOW_REQUEST_UNCHARGED
} ioflow_request_state;

typedef struct ioflow_counters {
    /* These two count at completion. */
    uint64_t requests[IOFLOW_RULED_OPERATIONS];
    uint64_t amounts[IOFLOW_CURRENCIES];
    uint64_t released;
    uint64_t forced;
    uint64_t cancelled;
    uint64_t past_size;
    uint64_t scans;
    uint64_t detections;
    uint64_t failed_scans;
    uint64_t written_bytes;
    uint64_t dropped;
    uint64_t would_hold; /* Requests that passed only because the device is observed. */
    uint64_t hastened;
    /* Requests that missed the target: how many, their latency, and the part of it that they were held here. */
    uint64_t late;
    uint64_t late_ns;
    uint64_t late_held_ns;
    uint64_t window_wait_ns;
    uint64_t occupancy; /* The sum of device time in ns by time below in us. It wraps. */
    ioflow_histogram held;
    ioflow_histogram below;
} ioflow_counters;

typedef struct ioflow_flow {
    ioflow_entry by_identity; /* [control] */
    ioflow_link in_device;    /* [control] By rising id. */
    ioflow_link unused;       /* [control] Listed while no handle has it. */
    uint64_t unused_since_ns; /* [control] */
    size_t references;        /* [control] */
    uint64_t disk_bytes;      /* [control] The largest of its files, while any is open. */
    uint64_t reported_bytes;  /* [control] */
    uint64_t id;              /* [fixed] */
    uint64_t created_ns;      /* [fixed] */
    uint64_t rule_due_ns;     /* [fixed] Until when a rule miss waits. */
    ioflow_queue *queue;      /* [fixed] */
    ioflow_text vm;           /* [fixed] */
    ioflow_text host;         /* [fixed] */
    ioflow_text disk;         /* [fixed] */
    ioflow_gate *gates;       /* [fixed] By rising bucket id. */
    uint32_t gate_count;      /* [fixed] */
    uint32_t flags;           /* [fixed] */

    ioflow_flow_state state;
    uint64_t state_since_ns;
    ioflow_heap_node waiting; /* In the heap that its state names. */
    ioflow_heap_node by_risk; /* While it is ready, if it has a latency target. */
    /* Reads, and everything else. */
    ioflow_link lines[2];
    uint64_t line_turns[2];
    /* The request that goes next. It has paid at the gates before next_gate. */
    ioflow_request *head;
    uint32_t next_gate;
    uint32_t held;
    uint32_t in_flight;
    uint32_t stuck; /* Of those in flight. */
    uint64_t turn;
    uint64_t scan_turn;
    bool changed;
    bool histograms_changed;
    ioflow_counters counters;
} ioflow_flow;

/* A header with its names in upper case, in one allocation. */
typedef struct ioflow_identity {
    ioflow_text vm;
    ioflow_text share;
    ioflow_text file;
    ioflow_text file_as_opened;
    ioflow_text disk;
    ioflow_text disk_as_opened;
    ioflow_text host;
    ioflow_text host_as_given;
    bool governed_upstream;
    bool has_connection;
    ioflow_connection connection;
} ioflow_identity;

struct ioflow_handle {
    ioflow_device *device;     /* [fixed] */
    ioflow_file *file;         /* [fixed] */
    ioflow_link in_device;     /* [control] */
    ioflow_identity *identity; /* [control] */
    uint64_t file_bytes;       /* [control] */
    /* Written under both locks. Only the flow for creates can be NULL. */
    ioflow_flow *flows[IOFLOW_RULED_OPERATIONS];
    ioflow_route routes[2]; /* For reads and for writes; written under both locks. */
    ioflow_link held;
    ioflow_link scanned_writes; /* Those of them that have not joined their flow. */
    uint64_t next_offset;
};

typedef struct ioflow_rules {
    ioflow_link all;
    ioflow_table by_id;
    ioflow_table by_anchor;
    ioflow_table by_vm;
    /* How many rules, without a VM and with one, have an anchor of each kind and length. A lookup probes only those. */
    uint32_t anchors[2][IOFLOW_ANCHOR_KINDS][IOFLOW_ANCHOR_LIMIT + 1];
    uint64_t created;
    size_t naming_creates;
} ioflow_rules;

typedef struct ioflow_device_settings {
    uint64_t window_ns; /* 0 is no window. */
    uint64_t hold_limit_ns;
    uint32_t minimum_depth;  /* The window always admits this many requests, however large. */
    uint32_t minimum_pieces; /* And this many, where each 64 KB counts as one. */
    uint32_t flow_depth;     /* The most that one flow has in flight; 0 is no limit. */
    uint32_t flags;          /* Written under both locks. */
    bool window_is_average;
    /* Queues with no latency target have at most this in flight, beyond what their floors need. 0 is no limit. */
    uint64_t squeeze_bytes;
    uint64_t turn_ns; /* For a device whose time is divided: see turn.h. 0 for no turns. */
    ioflow_costs costs;
} ioflow_device_settings;

typedef struct ioflow_turn {
    ioflow_flow *flow; /* NULL between turns. */
    bool sequential;
    bool flowing;   /* One of its requests has completed with none ahead. */
    uint32_t ahead; /* Of other flows, in flight since before the turn. */
    uint64_t used_ns;
    uint64_t ends_by_ns;
    /* The last request sent down, in any turn. Its file is only compared. */
    uintptr_t file;
    uint64_t next_offset;
    uint64_t run_length;
} ioflow_turn;

/* Unbroken service for one queue's floor. */
typedef struct ioflow_spell {
    const ioflow_queue *queue; /* NULL between spells. */
    uint64_t first_key;
    uint64_t used_ns;
} ioflow_spell;

/* What the controller learns costs from (QBox, section 3.1). It is counted while the device has turns. */
typedef struct ioflow_work {
    uint64_t saturated_ns;
    uint64_t run_starts;
    uint64_t cache_hits;
    ioflow_cost_weights weights;
} ioflow_work;

struct ioflow_device {
    ioflow_stage *stage;     /* [fixed] */
    const ioflow_host *host; /* [fixed] */
    void *context;           /* [fixed] */
    uint32_t id;             /* [fixed] */
    ioflow_text share;       /* [fixed] */
    ioflow_text location;    /* [fixed] */
    /* [fixed] For a handle with no rule, and for one whose own flow could not be allocated. */
    ioflow_queue *fallback_queue;
    ioflow_flow *fallback_flow;

    /* [control] */
    ioflow_link in_stage;

    ioflow_rules rules;
    ioflow_table queues;
    ioflow_table buckets;
    ioflow_table flows_by_identity;
    ioflow_table files;
    ioflow_link flows;
    ioflow_link unused_flows;
    ioflow_link handles;
    uint64_t flows_created;
    uint64_t first_report_ns; /* Tells this device from an earlier one with its id. */
    bool in_batch;
    bool must_reclassify;
    bool has_routed;

    ioflow_device_settings settings;
    uint64_t now_ns;
    uintptr_t last_flow; /* Of the last request. It is only compared. */
    ioflow_link held_by_age;
    ioflow_link overdue;
    ioflow_link below_by_age; /* In flight, and not stuck. */
    ioflow_link unqueued;     /* Those that are free to go. */
    ioflow_heap offered_scans[IOFLOW_HOPS];
    ioflow_link taken_scans;
    ioflow_link scans_awaiting_rules;
    uint64_t scan_turn;
    ioflow_heap bucket_timers;
    ioflow_heap rule_timers;
    ioflow_heap by_floor;
    ioflow_heap by_risk;
    ioflow_heap by_weight[IOFLOW_PRIORITIES];
    uint64_t weight_clocks[IOFLOW_PRIORITIES];
    uint64_t floor_slip_ns;
    uint32_t ready_priorities; /* A bit for each by_weight heap that has a queue. */
    uint32_t held;
    uint32_t in_flight;
    /* What is in the window. */
    uint32_t in_window;
    uint64_t in_flight_ns;
    uint64_t high_in_flight_ns;
    uint64_t pieces_in_window;
    uint64_t untargeted_bytes;
    /* Moving averages: what an ordinary request waits for the window, and what any request spends below. */
    uint64_t recent_wait_ns;
    uint64_t recent_below_ns;
    /* Of an average window: the integral over time of what is in flight beyond it. */
    int64_t overshoot;
    int64_t overshoot_limit;
    uint64_t overshoot_booked_ns;
    uint64_t pause_ends_ns;
    ioflow_turn turn;
    ioflow_spell spell;
    ioflow_work work;
    uint32_t raised_events;
    bool draining;
    bool bypassing; /* The stage's switch, for the IO path. */
    uint64_t bypassed[IOFLOW_BYPASS_REASONS];
};

struct ioflow_stage {
    ioflow_host host;
    /* [control] */
    ioflow_link devices;
    uint32_t device_count;
    bool unattended;
    bool bypassing;
    uint64_t epoch;
    uint64_t sequence;
    uint64_t scans_taken;
    uint16_t declared_hops;
    struct {
        char name[IOFLOW_HOP_NAME_LIMIT];
        size_t length;
    } hops[IOFLOW_HOPS];
};

static inline void *ioflow_allocate(const ioflow_host *host, size_t size) {
    return host->allocate(host->context, size);
}

static inline void ioflow_free(const ioflow_host *host, void *memory) {
    if (memory != NULL) {
        host->free(host->context, memory);
    }
}

static inline bool ioflow_is_network(const ioflow_device *device) {
    return device->host->role == IOFLOW_ROLE_NETWORK;
}

/* Whether requests are only counted: none is held, scanned, marked or dropped. */
static inline bool ioflow_is_passive(const ioflow_device *device) {
    return device->bypassing || (device->settings.flags & IOFLOW_DEVICE_OBSERVE) != 0;
}

/* Such a bucket is charged where the device is ordered, since only that stage sees which requests seek. */
static inline bool ioflow_limits_device_time(const ioflow_bucket *bucket) {
    return bucket->rates[IOFLOW_DEVICE_NS].millitokens_per_second != 0;
}

/* Callers read the clock before they get the lock, so their times can arrive out of order. */
static inline void ioflow_device_set_time(ioflow_device *device, uint64_t now_ns) {
    if (now_ns <= device->now_ns) {
        return;
    }
    if (device->settings.turn_ns != 0 && (device->in_window >= IOFLOW_SATURATING_DEPTH ||
                                          (device->ready_priorities != 0 && device->settings.squeeze_bytes == 0))) {
        device->work.saturated_ns += now_ns - device->now_ns;
    }
    device->now_ns = now_ns;
}

static inline void ioflow_device_lock(ioflow_device *device, uint64_t now_ns) {
    device->host->lock_device(device->context);
    ioflow_device_set_time(device, now_ns);
}

static inline void ioflow_device_unlock(ioflow_device *device) {
    device->host->unlock_device(device->context);
}

static inline void ioflow_device_raise(ioflow_device *device, ioflow_event event) {
    if ((device->raised_events & (uint32_t)event) == 0) {
        device->raised_events |= (uint32_t)event;
        device->host->raise_event(device->context, event);
    }
}

/* [control] NULL when the stage has no such device. */
ioflow_device *ioflow_device_find(ioflow_stage *stage, uint32_t id);

#endif
