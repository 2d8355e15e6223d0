/*
 * The detour through scanners (IOFlow, section 4.2). A routed request is scanned before it joins its queue, so a slow
 * scanner takes up no window. The engines are the slave's, which fetches each scan and answers it.
 *
 *   ioflow_submit --> gathering --ioflow_scan_supply--> offered --fetched--> taken --clean--> its queue, as usual
 *                                                          ^                   |  \
 *                                                          +---the next hop----+   +--found, failed or late--> denied
 *
 * The hold limit runs from the submission. A denied request comes out of ioflow_next with a verdict; the host fails it,
 * and calls ioflow_complete.
 */
#ifndef IOFLOW_SCAN_H
#define IOFLOW_SCAN_H

#include "ioflow.h"

/* A write is scanned with this much of the file on each side, so a signature that is split between writes is found. */
#define IOFLOW_SCAN_MARGIN 1024U
/* A larger file is not scanned whole; only what is written to it is. */
#define IOFLOW_SCAN_FILE_LIMIT 0x1000000U
/* A host has at most this much in copies that are made for scans. Past it, the scanner counts as overloaded. */
#define IOFLOW_SCAN_MEMORY_LIMIT 0x10000000U
/* An offset from this on stands for the end of the file. */
#define IOFLOW_SCAN_APPEND 0x8000000000000000U
#define IOFLOW_SCAN_CHUNK 0x100000U
#define IOFLOW_SCAN_HEADER_LIMIT (3 * IOFLOW_NAME_LIMIT + 2 * IOFLOW_SCAN_MARGIN + 64)
#define IOFLOW_SCAN_MESSAGE_LENGTH 29

typedef enum ioflow_occasion { IOFLOW_ON_OPEN, IOFLOW_ON_WRITE, IOFLOW_ON_CLOSE } ioflow_occasion;

typedef struct ioflow_margin {
    uint8_t bytes[IOFLOW_SCAN_MARGIN];
    /* Which of them are from writes that had not finished, and so are newer than the file's. */
    bool pending[IOFLOW_SCAN_MARGIN];
    /* The file's, for when such a write does not land. */
    uint8_t stored[IOFLOW_SCAN_MARGIN];
} ioflow_margin;

/* The host's memory, zeroed. It and its data must stay put until its request is done, and while the core has kept it.
 */
struct ioflow_scan {
    /* Set by the host. A copy that nobody else can change; NULL if none could be made, which fails the scan. */
    const uint8_t *data;
    uint32_t length;
    ioflow_occasion occasion;

    /* The core's own. */
    ioflow_request *request;
    uint8_t state;
    uint8_t hop;
    uint32_t passed_hops;
    uint32_t after_length;
    uint32_t appended; /* For an append: how much of `before` is from unfinished appends. */
    uint64_t id;
    ioflow_heap_node offer;
    ioflow_link link;
    ioflow_margin before;
    ioflow_margin after;
};

/* What to send to the slave: the header, and then the data. */
typedef struct ioflow_handout {
    size_t header_length;
    const uint8_t *data;
    size_t data_length;
    /* NULL if none is waiting. Otherwise the host's keep_scan has been called for it. */
    ioflow_scan *scan;
    uint16_t hop;
    /* With no scan: the host may wait for offer_scan of this hop, and give the message again. */
    bool may_wait;
} ioflow_handout;

/* [device] Whether the handle's requests need a scan: its open for IOFLOW_READ, and its writes and close for
 * IOFLOW_WRITE. */
bool ioflow_handle_is_routed(const ioflow_handle *handle, ioflow_operation operation);

/* [device] After a write's submission: whether it waits for ioflow_scan_supply. */
bool ioflow_scan_is_gathering(const ioflow_scan *scan);

/*
 * [device] Gives a write's scan what the file has, read after the submission: IOFLOW_SCAN_MARGIN bytes that end where
 * the write starts, with zeros for any that are not there; and up to as many from where it ends. If they
 * could not be read, `before` is NULL, and the scan fails.
 */
void ioflow_scan_supply(ioflow_device *device, ioflow_scan *scan, const uint8_t *before, const uint8_t *after,
                        uint32_t after_length, uint64_t now_ns);

/*
 * [control] Takes the slave's answer to one scan, and hands out the next or more of the same. Any bytes are safe, and
 * the same message may be given again. False if it is malformed. `header` is written under a device lock.
 */
bool ioflow_scan_exchange(ioflow_stage *stage, const uint8_t *message, size_t length,
                          uint8_t header[IOFLOW_SCAN_HEADER_LIMIT], ioflow_handout *handout, uint64_t now_ns);

#endif
