/*
 * Sends any bytes to a stage that has requests held and in flight. Whatever they do, each request must come out
 * within the longest hold limit, and no memory may be left.
 */
#include <stdlib.h>
#include <string.h>

#include <ioflow_directory.h>

#include "model.h"
#include "scanner.h"

#define REQUESTS 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_batch(void) {
    begin_batch();
    add_costs((costs_call){.turn_ns = MS, .window_ns = MS, .flow_depth = 2, .squeeze_bytes = 1});
    add_bucket(1, 100, 0, 0);
    add_policy("a", (service_call){.queue = 1, .floor = 10, .buckets = {1, 2}, .target_ns = SECOND, .slack_ns = MS});
    add_rule((rule_call){.id = 2, .cap = 2, .file = "**/d?sk*", .disk = "*.vhdx"});
    add_routing(1, 1, 0);
    add_route("b", 1, 0, IOFLOW_ROUTING_ALLOWS_UNSCANNED);
    remove_rule(3);
    add_rule((rule_call){.id = 4, .queue = 1, .connection = &(ioflow_connection_pattern){.to.last_port = 445}});
}

static void write_directory(void) {
    begin_message(IOFLOW_DIRECTORY);
    add_place("/Device/V/s", "s", 0);
    add_host("hv1", "S-1-5-21-1", "10.0.0.1", IOFLOW_HOST_HAS_CLIENT_STAGE);
    add_disk("/Device/V/s/a_00000000-0000-0000-0000-000000000000.avhdx", "S-1-5-83-1-1", "hv1");
}

/* The input is also the path of a file that is looked up. */
static void use_directory(const uint8_t *message, size_t length, ioflow_text input) {
    ioflow_directory *directory = NULL;
    if (ioflow_directory_read(&rig.stage->host, message, length, &directory) != IOFLOW_OK) {
        return;
    }
    const ioflow_text paths[] = {text_of("/Device/V/s/a.vhdx"), input};
    for (size_t i = 0; i < 2; i++) {
        char *key = malloc(paths[i].length + 1);
        char name[IOFLOW_PLACE_NAME_LIMIT];
        ioflow_path path = ioflow_path_of(&rig.stage->host, paths[i], key);
        ioflow_place share;
        const ioflow_place *place =
            ioflow_place_of_share(&path, name, &share) && i != 0 ? &share : ioflow_directory_locate(directory, &path);
        ioflow_opener opener = {text_of("S-1-5-21-1"), text_of("10.0.0.1"), text_of(""), true, length % 2 == 0};
        if (place != NULL && ioflow_directory_header(directory, place, &path, &opener).file.length >= paths[i].length) {
            abort();
        }
        free(key);
    }
    ioflow_directory_free(&rig.stage->host, directory);
}

/* Random bytes rarely make a deep message, so most inputs are read as edits to a good one. */
static void send_input(const uint8_t *data, size_t size) {
    size_t length = size;
    const uint8_t *bytes = data;
    if (size > 0 && data[0] % 4 != 0) {
        if (data[0] % 4 == 1) {
            ask_for_stats(0, 0, 0);
        } else {
            (data[0] % 4 == 2 ? write_batch : write_directory)();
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
    use_directory(copy, length, (ioflow_text){(const char *)data, size});
    free(copy);
}

/* The input is also edits to the answer for a scan that is under way. */
static void answer_scan(const uint8_t *data, size_t size) {
    static uint8_t header[IOFLOW_SCAN_HEADER_LIMIT];
    uint8_t message[IOFLOW_SCAN_MESSAGE_LENGTH];
    ioflow_handout handout;
    for (uint64_t id = 0; id < 2; id++) {
        write_scan_message(message, &(test_scanner){.hop = 1, .id = id}, SCAN_MORE, 0);
        for (size_t i = 1; id != 0 && i + 1 < size && i < 8; i += 2) {
            message[data[i] % sizeof message] = data[i + 1];
        }
        if (ioflow_scan_exchange(rig.stage, message, sizeof message, header, &handout, rig.now_ns) &&
            handout.scan != NULL &&
            (handout.data < handout.scan->data ||
             handout.data + handout.data_length > handout.scan->data + handout.scan->length)) {
            abort();
        }
    }
    ioflow_scan_exchange(rig.stage, data, size, header, &handout, rig.now_ns);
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
    static const uint8_t written[4 * KB];
    static ioflow_scan scans[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++) {
        if (i == REQUESTS / 2) {
            send_input(data, size);
        }
        requests[i] = (ioflow_request){handles[i % 3 / 2], (ioflow_operation)(i % 4), 1U << (2 * i + 9)};
        if (requests[i].operation == IOFLOW_WRITE && i < REQUESTS - 3) {
            scans[i] = (ioflow_scan){written, sizeof written, IOFLOW_ON_WRITE};
            requests[i].length = sizeof written;
            requests[i].scan = &scans[i];
        }
        passed[i] = ioflow_submit(rig.device, &requests[i], rig.now_ns);
        if (requests[i].scan != NULL) {
            ioflow_scan_supply(rig.device, &scans[i], written, written, 1, rig.now_ns);
        }
    }
    answer_scan(data, size);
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
