/*
 * Sends any bytes to a stage that has requests held and in flight. Whatever they do, each request must come out
 * within the longest hold limit, and no memory may be left.
 */
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define REQUESTS 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_batch(void) {
    begin_batch();
    add_costs((costs_call){.window_ns = MS, .flow_depth = 2});
    add_bucket(1, 100, 0, 0);
    add_policy("a", (service_call){.queue = 1, .floor = 10, .buckets = {1, 2}});
    add_rule((rule_call){.id = 2, .cap = 2, .file = "**/d?sk*", .disk = "*.vhdx"});
    add_routing(1, 1);
    remove_rule(3);
}

/* Random bytes rarely make a deep message, so most inputs are read as edits to a good one. */
static void send_input(const uint8_t *data, size_t size) {
    size_t length = size;
    const uint8_t *bytes = data;
    if (size > 0 && data[0] % 4 != 0) {
        if (data[0] % 4 == 1) {
            ask_for_stats(0, 0, 0);
        } else {
            write_batch();
            ioflow_write_end(&rig.message, 0);
        }
        for (size_t i = 1; i + 2 < size; i += 3) {
            rig.message.bytes[(data[i] | (size_t)data[i + 1] << 8) % rig.message.length] = data[i + 2];
        }
        bytes = rig.message.bytes;
        length = rig.message.length;
    }
    /* An exact allocation lets the sanitizer see a read past the end. */
    uint8_t *copy = malloc(length != 0 ? length : 1);
    memcpy(copy, bytes, length);
    send_bytes(copy, length);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rig_start(100000);
    write_batch();
    commit();
    ioflow_file file;
    ioflow_file_initialize(&file);
    ioflow_handle *handles[] = {open_handle("a", "vm/disk.vhdx", &file), open_handle("b", "x", &file)};
    ioflow_request requests[REQUESTS];
    bool passed[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++) {
        if (i == REQUESTS / 2) {
            send_input(data, size);
        }
        requests[i] = (ioflow_request){handles[i % 3 / 2], (ioflow_operation)(i % 4), 1U << (2 * i + 9)};
        passed[i] = ioflow_submit(rig.device, &requests[i], rig.now_ns);
    }
    size_t ended = 0;
    for (size_t i = 0; i < REQUESTS; i++) {
        if (passed[i]) {
            ioflow_complete(rig.device, &requests[i], 512, rig.now_ns);
            ended++;
        }
    }
    uint64_t deadline_ns = rig.now_ns + 20 * SECOND;
    while (ended < REQUESTS) {
        ioflow_request *next = ioflow_next(rig.device, rig.now_ns);
        if (next != NULL) {
            ioflow_complete(rig.device, next, 512, rig.now_ns);
            ended++;
        } else if ((rig.now_ns = ioflow_wake_time_ns(rig.device)) > deadline_ns) {
            abort();
        }
    }
    ioflow_handle_close(handles[0], rig.now_ns);
    ioflow_handle_close(handles[1], rig.now_ns);
    rig_stop();
    return 0;
}
