/*
 * The control messages: the same bytes over every transport. docs/stage-api.md gives each record's fields.
 *
 *   message = u32 length (itself included), records
 *   record  = u32 length (itself included), u16 kind, fields
 *   text    = u16 length, UTF-8 bytes
 *
 * Integers are little-endian and unaligned. A record gains fields at its end; readers skip what they don't know.
 */
#ifndef IOFLOW_WIRE_H
#define IOFLOW_WIRE_H

#include "ioflow.h"

#define IOFLOW_WIRE_VERSION 1
#define IOFLOW_RELEASE "0.1.0"
#define IOFLOW_MESSAGE_LIMIT 0x10000000U
#define IOFLOW_REPLY_MINIMUM 0x10000U
#define IOFLOW_EVENT_MESSAGE_LENGTH 18
#define IOFLOW_PRIORITIES 8
#define IOFLOW_HIGH_PRIORITY 6
#define IOFLOW_COST_POINTS 16
#define IOFLOW_QUEUE_BUCKETS 64
#define IOFLOW_HISTOGRAM_BINS 52
#define IOFLOW_HOP_NAME_LIMIT 64

typedef enum ioflow_record {
    /* A message starts with one of these. */
    IOFLOW_GET_QUEUE_INFO = 1,
    IOFLOW_GET_QUEUE_STATS = 2,
    IOFLOW_BATCH = 3,
    IOFLOW_DIRECTORY = 4,
    IOFLOW_DECLARE_HOPS = 5,
    IOFLOW_SCAN_ANSWER = 6,
    IOFLOW_SET_BYPASS = 7,
    /* The calls of a batch. configureTokenBucket has two forms: a bucket's rates, and what a request costs. */
    IOFLOW_CREATE_QUEUE_RULE = 16,
    IOFLOW_REMOVE_QUEUE_RULE = 17,
    IOFLOW_CONFIGURE_QUEUE_SERVICE = 18,
    IOFLOW_CONFIGURE_QUEUE_ROUTING = 19,
    IOFLOW_CONFIGURE_TOKEN_BUCKET = 20,
    IOFLOW_CONFIGURE_TOKEN_BUCKET_COSTS = 21,
    /* The entries of a directory (ioflow_directory.h). */
    IOFLOW_PLACE = 32,
    IOFLOW_ENROLLED_HOST = 33,
    IOFLOW_VM_DISK = 34,
    /* From the stage. A reply starts with a result. */
    IOFLOW_RESULT = 64,
    IOFLOW_EVENT = 65,
    IOFLOW_STAGE_INFO = 66,
    IOFLOW_DEVICE_INFO = 67,
    IOFLOW_DEVICE_STATS = 68,
    IOFLOW_FLOW_STATS = 69,
    IOFLOW_MORE_STATS = 70,
    IOFLOW_SCAN_TO_DO = 71
} ioflow_record;

typedef enum ioflow_status {
    IOFLOW_OK,
    IOFLOW_MALFORMED,
    IOFLOW_UNKNOWN_CALL,
    IOFLOW_BAD_VALUE,
    IOFLOW_NO_SUCH_DEVICE,
    IOFLOW_STALE_VERSION,
    IOFLOW_OUT_OF_MEMORY
} ioflow_status;

enum { IOFLOW_BATCH_REPLACE = 1 };
enum { IOFLOW_STATS_UNCHANGED_TOO = 1, IOFLOW_STATS_HISTOGRAMS = 2, IOFLOW_STATS_ONE_QUEUE = 4 };
enum {
    IOFLOW_DEVICE_REPORT_ACTIVITY = 1,
    IOFLOW_DEVICE_ASK_UNKNOWN_VMS = 2,
    IOFLOW_DEVICE_SERVER_CHARGES_USERS = 4,
    IOFLOW_DEVICE_OBSERVE = 8
};
enum {
    IOFLOW_FEATURE_ROUTES = 1,
    IOFLOW_FEATURE_LATENCY = 2,
    IOFLOW_FEATURE_DEVICE_TIME = 4,
    IOFLOW_FEATURE_MARKS = 8,
    IOFLOW_FEATURE_OBSERVE = 16,
    IOFLOW_FEATURE_BYPASS = 32
};
enum { IOFLOW_FLOW_GOVERNED_UPSTREAM = 1, IOFLOW_FLOW_RULE_MISS = 2 };
enum {
    IOFLOW_MATCH_VM = 1,
    IOFLOW_MATCH_SHARE = 2,
    IOFLOW_MATCH_FILE = 4,
    IOFLOW_MATCH_DISK = 8,
    IOFLOW_MATCH_HOST = 16,
    IOFLOW_MATCH_CONNECTION = 32
};
enum {
    IOFLOW_ROUTING_ALLOWS_UNSCANNED = 1,
    IOFLOW_ROUTING_FOR_RULE_MISSES = 2,
    IOFLOW_ROUTING_TAKEN_UPSTREAM = 4,
    IOFLOW_ROUTING_CONTINUES_BELOW = 8,
    IOFLOW_ROUTING_EXEMPT = 16
};
enum { IOFLOW_PLACE_DISKS_ONLY = 1 };
enum { IOFLOW_HOST_HAS_CLIENT_STAGE = 1 };

/* The first rule that fits picks the queue; every cap rule that fits adds its bucket, and every route rule its queue's
 * hop. */
typedef enum ioflow_target { IOFLOW_TARGET_QUEUE, IOFLOW_TARGET_CAP, IOFLOW_TARGET_ROUTE } ioflow_target;

/* [control] Writes the reply to a message that the host has run itself, and returns its length. */
size_t ioflow_write_result(const ioflow_stage *stage, ioflow_status status, uint8_t *reply, size_t capacity);

/* Writes the message that tells the slave of `events`, a set of ioflow_event. */
void ioflow_write_event(uint8_t message[IOFLOW_EVENT_MESSAGE_LENGTH], uint32_t device, uint32_t events);

#endif
