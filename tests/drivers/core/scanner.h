/* The slave's side of a scan, for tests. It finds SIGNATURE in the data and its margins. */
#ifndef IOFLOW_TESTS_SCANNER_H
#define IOFLOW_TESTS_SCANNER_H

#include <ioflow_scan.h>

#include "rig.h"

#define SIGNATURE "<-a-test-signature->"
#define SIGNATURE_LENGTH (sizeof SIGNATURE - 1)
#define SCAN_REPLY_LIMIT (IOFLOW_SCAN_HEADER_LIMIT + IOFLOW_SCAN_CHUNK)

enum { SCAN_MORE, SCAN_CLEAN, SCAN_FOUND, SCAN_FAILED };

/* Gives a message to a stage, and returns the length of the reply. */
typedef size_t (*scan_transport)(void *context, const uint8_t *message, uint8_t *reply);

typedef struct test_scanner {
    scan_transport transport; /* NULL for the rig's own stage. */
    void *context;
    uint16_t hop;

    /* The scan that it has last fetched. */
    bool strict;
    bool infected;
    uint32_t device;
    uint64_t id; /* 0 for none. */
    uint64_t left_ns;
    ioflow_occasion occasion;
    uint32_t length;
    char vm[64];
    char file[64];
} test_scanner;

void write_scan_message(uint8_t message[IOFLOW_SCAN_MESSAGE_LENGTH], const test_scanner *scanner, uint8_t answer,
                        uint32_t offset);

/* Gives this answer to its scan, if it has one, and fetches the next whole. False if there is none. */
bool scanner_exchange(test_scanner *scanner, uint8_t answer);

/* The same, with the true answer. */
bool scanner_step(test_scanner *scanner);

#endif
