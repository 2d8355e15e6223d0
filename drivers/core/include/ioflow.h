/*
 * The stage, as its hosts see it. Freestanding C11: the host passes in time, memory and locks.
 *
 * A request's life:
 *
 *   ioflow_submit --false--> held --ioflow_next--> in flight --ioflow_complete--> done
 *        |                    |                       ^
 *        |                    +--ioflow_cancel--> done|
 *        +--true--------------------------------------+
 *
 * The host owns two kinds of lock.
 *   [control]  One per stage; may sleep. These calls allocate, and take device locks through the host.
 *   [device]   One per device; may be a spin lock. These calls never allocate, block or compare strings.
 *
 * Any call but ioflow_next can make a held request ready. After one, the host calls ioflow_next until it
 * returns NULL, and again no later than ioflow_wake_time_ns.
 */
#ifndef IOFLOW_H
#define IOFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IOFLOW_NEVER UINT64_MAX

/* The longest name or pattern, in bytes. A handle's longer name is matched by its first bytes. */
#define IOFLOW_NAME_LIMIT 4096

#define IOFLOW_THIS_HOST "."

/* The default next hop, and those that the slave declares. */
#define IOFLOW_HOPS 32

typedef struct ioflow_stage ioflow_stage;
typedef struct ioflow_device ioflow_device;
typedef struct ioflow_handle ioflow_handle;
typedef struct ioflow_scan ioflow_scan;

/* A network stage's requests are packets, submitted as writes. It is the only kind that drops any. */
typedef enum ioflow_role {
    IOFLOW_ROLE_CLIENT = 1,
    IOFLOW_ROLE_SERVER = 2,
    IOFLOW_ROLE_GUEST = 3,
    IOFLOW_ROLE_NETWORK = 4
} ioflow_role;

/* IOFLOW_SCAN is the scan of a whole file, at its open or close. It is never queued, and nothing goes down for it. */
typedef enum ioflow_operation { IOFLOW_READ, IOFLOW_WRITE, IOFLOW_CREATE, IOFLOW_FLUSH, IOFLOW_SCAN } ioflow_operation;

typedef enum ioflow_verdict { IOFLOW_PASSED, IOFLOW_DETECTED, IOFLOW_UNSCANNED, IOFLOW_DROPPED } ioflow_verdict;

typedef enum ioflow_currency {
    IOFLOW_NORMALIZED_IOS,
    IOFLOW_BYTES,
    IOFLOW_DEVICE_NS,
    IOFLOW_CURRENCIES
} ioflow_currency;

/* Events only say "call getQueueStats". Each kind is raised once between two such calls. */
typedef enum ioflow_event {
    IOFLOW_EVENT_RULE_MISS = 1,
    IOFLOW_EVENT_QUEUE_SIZE = 2,
    IOFLOW_EVENT_HOLD_LIMIT = 4,
    IOFLOW_EVENT_ACTIVITY = 8,
    /* The host's own: "call getQueueInfo". */
    IOFLOW_EVENT_DEVICES = 16
} ioflow_event;

typedef enum ioflow_bypass {
    IOFLOW_BYPASS_DRAINING,
    IOFLOW_BYPASS_UNNAMED_CREATE,
    IOFLOW_BYPASS_NO_RULE,
    IOFLOW_BYPASS_NO_DATA,
    IOFLOW_BYPASS_PAGING,
    IOFLOW_BYPASS_NESTED,
    IOFLOW_BYPASS_IRQL,
    IOFLOW_BYPASS_OWN_IO,
    IOFLOW_BYPASS_UNRESOLVED,
    IOFLOW_BYPASS_NO_MEMORY,
    IOFLOW_BYPASS_CLEANUP,
    IOFLOW_BYPASS_OFFLOAD,
    IOFLOW_BYPASS_SWITCH,
    IOFLOW_BYPASS_REASONS
} ioflow_bypass;

/* UTF-8, not terminated. */
typedef struct ioflow_text {
    const char *bytes;
    size_t length;
} ioflow_text;

#define IOFLOW_TEXT(literal)                                                                                           \
    { literal, sizeof(literal) - 1 }

typedef struct ioflow_host {
    void *context;
    /* Zeroed memory that is safe to touch under a device lock, or NULL. */
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *memory);
    void (*lock_device)(void *device_context);
    void (*unlock_device)(void *device_context);
    /* Called under the device lock. */
    void (*raise_event)(void *device_context, ioflow_event event);
    /* The host file system's case mapping above ASCII. */
    uint32_t (*upper_case)(uint32_t code_point);
    uint64_t timer_tick_ns;
    /*
     * For a file system that can park a request, as on an oplock; 0 for none. A request that has been below for this
     * long is stuck: it leaves the window, and flushes no longer wait for it.
     */
    uint64_t stuck_after_ns;
    ioflow_role role;
    /* The name of what lies below. It outlives the stage. */
    ioflow_text default_hop;
    /* For ioflow_scan.h, under the device lock; NULL in a host that has no scanners. A scan is waiting for a hop. */
    void (*offer_scan)(void *device_context, uint8_t hop);
    /* It is being handed out, and must stay until the host has sent it. */
    void (*keep_scan)(ioflow_scan *scan);
} ioflow_host;

typedef struct ioflow_endpoint {
    uint8_t address[16]; /* IPv4 as ::ffff:a.b.c.d. */
    uint16_t port;       /* 0 for a packet that shows none. */
} ioflow_endpoint;

typedef struct ioflow_connection {
    ioflow_endpoint from;
    ioflow_endpoint to;
    uint8_t protocol;
} ioflow_connection;

#define IOFLOW_NO_MARK 255

/* The DSCP and the 802.1p priority that a packet is given. */
typedef struct ioflow_mark {
    uint8_t dscp;
    uint8_t pcp;
} ioflow_mark;

/* What rules match. */
typedef struct ioflow_header {
    ioflow_text vm; /* Who opened it: a VM, or any other account. Empty if that is not known. */
    ioflow_text share;
    ioflow_text file; /* Relative to the share, with forward slashes. */
    /* A stage nearer the VM has charged this handle's requests to their ceilings. */
    bool governed_upstream;
    ioflow_text host;                    /* Where its requests start: IOFLOW_THIS_HOST, a name or an address. */
    const ioflow_connection *connection; /* For IP packets; otherwise NULL. */
    uint64_t file_bytes;                 /* Its size, for bills; 0 if that is not known. */
} ioflow_header;

typedef struct ioflow_link {
    struct ioflow_link *next;
    struct ioflow_link *previous;
} ioflow_link;

typedef struct ioflow_heap_node {
    uint64_t key;
    struct ioflow_heap_node *child;
    struct ioflow_heap_node *next;
    struct ioflow_heap_node *previous; /* The parent, for a first child. */
} ioflow_heap_node;

/* Keeps flushes behind writes. The host has one per file, for all its handles. */
typedef struct ioflow_file {
    ioflow_link ordered;
    size_t held_flushes;
} ioflow_file;

/* The host's memory; it must stay put from ioflow_submit until the request is done. */
typedef struct ioflow_request {
    /* Set by the host. */
    ioflow_handle *handle;
    ioflow_operation operation;
    uint32_t length;
    uint64_t offset;
    /* For IOFLOW_SCAN, and for a write on a handle that is routed; otherwise NULL. */
    ioflow_scan *scan;
    /* This VM is using up the host's slots or memory, so the flow must give up its oldest request. */
    bool crowded;

    /* Set by the core. A request that is released with any other verdict than IOFLOW_PASSED must be failed. */
    ioflow_mark mark;
    ioflow_verdict verdict;

    /* The core's own. */
    uint32_t amounts[IOFLOW_CURRENCIES];
    uint8_t state;
    bool high_priority;
    bool forced;
    bool closing;
    bool stuck;
    bool sequential;
    bool starts_run;
    bool for_floor;
    bool outside_window;
    bool has_target;
    uint64_t submitted_ns;
    uint64_t since_ns;
    struct ioflow_flow *flow;
    ioflow_link in_line;
    ioflow_link by_age;
    ioflow_link in_file;
    ioflow_link in_handle;
} ioflow_request;

/* NULL when out of memory. The stage copies `host`. */
ioflow_stage *ioflow_stage_create(const ioflow_host *host);

/* Frees the stage and its devices. Every handle must be closed. */
void ioflow_stage_destroy(ioflow_stage *stage);

/* [control] With no slave to ask, a flow that has no rule does not wait for one. A new stage is attended. */
void ioflow_stage_set_attended(ioflow_stage *stage, bool attended);

/* [control] Whether any rule names creates. If none does, the host need not submit them. */
bool ioflow_stage_rules_creates(const ioflow_stage *stage);

/* [control] The device gets the first free id from `id` on. NULL when out of memory. */
ioflow_device *ioflow_device_add(ioflow_stage *stage, uint32_t id, ioflow_text share, ioflow_text location,
                                 void *device_context);

/* [control] Takes a device out of the control messages, and frees its id. Its handles stay usable. */
void ioflow_device_withdraw(ioflow_device *device);

/* [control] Frees a device whose handles are all closed. A withdrawn one needs no lock. */
void ioflow_device_remove(ioflow_device *device);

/*
 * [control] Runs one control message (ioflow_wire.h) and returns the length of its reply. Any bytes are safe,
 * provided that they do not change during the call. `capacity` is at least IOFLOW_REPLY_MINIMUM, and the reply is
 * written under device locks, so it must be memory that cannot fault.
 */
size_t ioflow_control(ioflow_stage *stage, const uint8_t *message, size_t length, uint8_t *reply, size_t capacity,
                      uint64_t now_ns);

void ioflow_file_initialize(ioflow_file *file);

/* [control] For a host with no object of its own per file: the device's one for `key`. NULL when out of memory. */
ioflow_file *ioflow_file_acquire(ioflow_device *device, uint64_t key);
void ioflow_file_release(ioflow_device *device, ioflow_file *file);

/* [control] Classifies a handle. NULL when out of memory. */
ioflow_handle *ioflow_handle_open(ioflow_device *device, const ioflow_header *header, ioflow_file *file,
                                  uint64_t now_ns);

/* [control] Gives a handle a new header; its held requests follow. False when out of memory. */
bool ioflow_handle_identify(ioflow_handle *handle, const ioflow_header *header, uint64_t now_ns);

/* [control] All the handle's requests must be done. */
void ioflow_handle_close(ioflow_handle *handle, uint64_t now_ns);

/* [device] Whether a ceiling or a cap applies to the handle's reads, or to its writes. */
bool ioflow_handle_has_ceiling(const ioflow_handle *handle, ioflow_operation operation);

/* [device] For a handle that is being closed: ioflow_next gives up what it has held now, after any scan. */
void ioflow_handle_release_held(ioflow_handle *handle);

/* [device] True when the request may go down at once; otherwise it is held. */
bool ioflow_submit(ioflow_device *device, ioflow_request *request, uint64_t now_ns);

/* [device] The next request to send down, or NULL. */
ioflow_request *ioflow_next(ioflow_device *device, uint64_t now_ns);

/* [device] After ioflow_next returned NULL: "not before T", or IOFLOW_NEVER when no timer is needed. */
uint64_t ioflow_wake_time_ns(const ioflow_device *device);

/* [device] Ends a request that is in flight. A read that came back short is charged for what it returned. */
void ioflow_complete(ioflow_device *device, ioflow_request *request, uint32_t transferred, uint64_t now_ns);

/* [device] Ends a held request. False when it is in flight already. */
bool ioflow_cancel(ioflow_device *device, ioflow_request *request, uint64_t now_ns);

/* [device] Stops holding, for good: ioflow_next gives up every held request, and new ones pass. Scans fail. */
void ioflow_drain(ioflow_device *device);

/* [device] Counts requests that the host sent around the queues. */
void ioflow_count_bypass(ioflow_device *device, ioflow_bypass reason, uint64_t count);

#endif
