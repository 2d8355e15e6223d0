#include <stdlib.h>
#include <string.h>

#include "scanner.h"

#define FILE_BYTES (64UL * KB)

typedef struct scanned {
    ioflow_request request;
    ioflow_scan scan;
} scanned;

static ioflow_file file;
static uint8_t stored[IOFLOW_SCAN_MARGIN + FILE_BYTES + IOFLOW_SCAN_MARGIN];
static const uint8_t blank[FILE_BYTES];

/* VM a has this route and a ceiling of 10 IOPS; everyone else has neither. */
static ioflow_handle *open_routed(uint8_t flags) {
    memset(stored, 0, sizeof stored);
    ioflow_file_initialize(&file);
    begin_batch();
    add_bucket(1, 10, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    add_rule((rule_call){.id = 9, .rank = 9});
    add_route("a", 1, 0, flags);
    commit();
    return open_handle("a", "Folder/File.bin", &file);
}

static void close_handle(ioflow_handle *handle) {
    ioflow_handle_close(handle, rig.now_ns);
}

static void write_bytes(scanned *write, ioflow_handle *handle, uint64_t offset, const void *data, size_t length) {
    *write = (scanned){{handle, IOFLOW_WRITE, (uint32_t)length, offset, .scan = &write->scan},
                       {data, (uint32_t)length, IOFLOW_ON_WRITE}};
    assert_false(ioflow_submit(rig.device, &write->request, rig.now_ns));
    const uint8_t *at = stored + IOFLOW_SCAN_MARGIN + offset;
    ioflow_scan_supply(rig.device, &write->scan, at - IOFLOW_SCAN_MARGIN, at + length, IOFLOW_SCAN_MARGIN, rig.now_ns);
}

static void scan_all(uint16_t hop) {
    for (test_scanner scanner = {.hop = hop}; scanner_step(&scanner);) {
    }
}

/* Moves the clock until a request comes out, which must be this one. Returns how long that took. */
static uint64_t expect_next(scanned *expected, ioflow_verdict verdict) {
    uint64_t start_ns = rig.now_ns;
    ioflow_request *next = NULL;
    while ((next = ioflow_next(rig.device, rig.now_ns)) == NULL) {
        rig.now_ns = ioflow_wake_time_ns(rig.device);
        assert_int_not_equal(rig.now_ns, IOFLOW_NEVER);
    }
    assert_ptr_equal(next, &expected->request);
    assert_int_equal(next->verdict, verdict);
    if (verdict == IOFLOW_PASSED && next->operation == IOFLOW_WRITE && next->scan->data != NULL) {
        memcpy(stored + IOFLOW_SCAN_MARGIN + next->offset, next->scan->data, next->length);
    }
    ioflow_complete(rig.device, next, next->length, rig.now_ns);
    return rig.now_ns - start_ns;
}

TEST(a_routed_write_waits_for_its_scan_and_no_other_flow_does) {
    ioflow_handle *routed = open_routed(0);
    ioflow_handle *other = open_handle("b", "x", &file);
    scanned write;
    write_bytes(&write, routed, 0, blank, 4UL * KB);
    assert_null(ioflow_next(rig.device, rig.now_ns));
    assert_int_equal(rig.offered_hops, 2);
    assert_false(ioflow_handle_is_routed(other, IOFLOW_READ) || ioflow_handle_is_routed(other, IOFLOW_WRITE));
    ioflow_request around = {other, IOFLOW_WRITE, 4 * KB};
    assert_true(ioflow_submit(rig.device, &around, rig.now_ns));
    ioflow_complete(rig.device, &around, 4 * KB, rig.now_ns);

    rig.now_ns += SECOND;
    test_scanner scanner = {.hop = 1};
    assert_true(scanner_step(&scanner));
    assert_string_equal(scanner.vm, "a");
    assert_string_equal(scanner.file, "Folder/File.bin");
    assert_true(scanner.strict && scanner.occasion == IOFLOW_ON_WRITE && scanner.left_ns == 9 * SECOND);
    assert_false(scanner_step(&scanner));
    assert_int_equal(expect_next(&write, IOFLOW_PASSED), 0);
    assert_int_equal(report_of("a").scans, 1);
    assert_int_equal(report_of("b").scans, 0);
    close_handle(routed);
    close_handle(other);
}

TEST(scanned_writes_keep_their_order_and_their_ceiling_and_are_charged_once) {
    ioflow_handle *handle = open_routed(0);
    static scanned writes[12];
    static test_scanner scanners[12];
    for (size_t i = 0; i < 12; i++) {
        write_bytes(&writes[i], handle, 0, i == 3 ? SIGNATURE : (const char *)blank, SIGNATURE_LENGTH);
        scanners[i] = (test_scanner){.hop = 1};
        assert_true(scanner_step(&scanners[i]));
    }
    for (size_t i = 12; i-- > 0;) {
        assert_false(scanner_step(&scanners[i]));
    }
    uint64_t took_ns = expect_next(&writes[3], IOFLOW_DETECTED);
    for (size_t i = 0; i < 12; i++) {
        took_ns += i != 3 ? expect_next(&writes[i], IOFLOW_PASSED) : 0;
    }
    assert_in_range(took_ns, 800 * MS, SECOND);
    flow_report flow = report_of("a");
    assert_true(flow.scans == 12 && flow.detections == 1 && flow.amounts[IOFLOW_NORMALIZED_IOS] == 11);
    close_handle(handle);
}

TEST(a_signature_is_found_wherever_two_writes_split_it_in_either_order_and_at_once) {
    ioflow_handle *handle = open_routed(0);
    ioflow_handle *second = open_handle("a", "Folder/File.bin", &file);
    for (size_t split = 1; split < SIGNATURE_LENGTH; split++) {
        for (size_t variant = 0; variant < 4; variant++) {
            const size_t starts[] = {0, split, SIGNATURE_LENGTH};
            size_t first = variant % 2;
            bool at_once = variant >= 2;
            uint64_t base = split % 2 == 0 ? 0 : 4UL * KB - split;
            scanned writes[2];
            memset(stored, 0, sizeof stored);
            write_bytes(&writes[0], handle, base + starts[first], &SIGNATURE[starts[first]],
                        starts[first + 1] - starts[first]);
            if (!at_once) {
                scan_all(1);
                expect_next(&writes[0], IOFLOW_PASSED);
            }
            write_bytes(&writes[1], second, base + starts[1 - first], &SIGNATURE[starts[1 - first]],
                        starts[2 - first] - starts[1 - first]);
            scan_all(1);
            expect_next(&writes[1], IOFLOW_DETECTED);
            if (at_once) {
                expect_next(&writes[0], IOFLOW_PASSED);
            }
        }
    }
    close_handle(handle);
    close_handle(second);
}

TEST(a_scan_that_fails_or_is_late_is_denied_within_the_hold_limit_unless_the_route_allows_it) {
    for (int flags = 0; flags <= IOFLOW_ROUTING_ALLOWS_UNSCANNED; flags++) {
        rig_stop();
        rig_start(100000);
        ioflow_handle *handle = open_routed((uint8_t)flags);
        ioflow_verdict verdict = flags == 0 ? IOFLOW_UNSCANNED : IOFLOW_PASSED;
        test_scanner scanner = {.hop = 1};
        scanned write;
        write_bytes(&write, handle, 0, blank, KB);
        assert_int_equal(expect_next(&write, verdict), 10 * SECOND);

        write_bytes(&write, handle, 0, SIGNATURE, SIGNATURE_LENGTH);
        assert_true(scanner_step(&scanner));
        assert_int_equal(expect_next(&write, verdict), 10 * SECOND);

        /* The late answer is not taken for this one's. */
        write_bytes(&write, handle, 0, blank, KB);
        assert_true(scanner_step(&scanner));
        assert_null(ioflow_next(rig.device, rig.now_ns));
        assert_false(scanner_exchange(&scanner, SCAN_FAILED));
        assert_in_range(expect_next(&write, verdict), 0, 100 * MS);

        write_bytes(&write, handle, 0, NULL, KB);
        assert_in_range(expect_next(&write, verdict), 0, 100 * MS);

        write_bytes(&write, handle, 0, blank, KB);
        ioflow_drain(rig.device);
        assert_int_equal(expect_next(&write, verdict), 0);
        assert_int_equal(report_of("a").failed_scans, 5);
        close_handle(handle);
    }
}

TEST(hops_chain_in_order_each_once_and_a_detection_ends_the_chain) {
    declare_hop("second");
    ioflow_handle *handle = open_routed(0);
    begin_batch();
    add_route(NULL, 1, 1, 0);
    add_route("a", 1, 1, 0);
    add_route("a", 2, 0, 0);
    remove_rule(1001);
    commit();
    test_scanner last = {.hop = 1};
    scanned write;
    write_bytes(&write, handle, 0, blank, KB);
    assert_false(scanner_step(&last));
    scan_all(2);
    assert_null(ioflow_next(rig.device, rig.now_ns));
    scan_all(1);
    expect_next(&write, IOFLOW_PASSED);
    assert_int_equal(report_of("a").scans, 2);

    write_bytes(&write, handle, 0, SIGNATURE, SIGNATURE_LENGTH);
    scan_all(2);
    assert_false(scanner_step(&last));
    expect_next(&write, IOFLOW_DETECTED);

    begin_batch();
    add_routing(1, 3, 0);
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    close_handle(handle);
}

TEST(a_whole_file_is_fetched_in_pieces_and_is_not_charged) {
    ioflow_handle *handle = open_routed(0);
    uint8_t *contents = calloc(1, 3UL * MB);
    memcpy(contents + 2UL * MB - 5, SIGNATURE, SIGNATURE_LENGTH);
    scanned open = {{handle, IOFLOW_SCAN, .scan = &open.scan}, {contents, 3 * MB, IOFLOW_ON_OPEN}};
    assert_false(ioflow_submit(rig.device, &open.request, rig.now_ns));
    scan_all(1);
    expect_next(&open, IOFLOW_DETECTED);
    assert_int_equal(report_of("a").amounts[IOFLOW_NORMALIZED_IOS], 0);
    free(contents);
    close_handle(handle);
}

TEST(an_unknown_vm_waits_for_its_rule_and_is_scanned_only_if_none_comes) {
    ioflow_handle *known = open_routed(0);
    begin_batch();
    add_costs((costs_call){.flags = IOFLOW_DEVICE_ASK_UNKNOWN_VMS});
    add_route(NULL, 1, 0, IOFLOW_ROUTING_FOR_RULE_MISSES);
    commit();
    ioflow_handle *trusted = open_handle("b", "x", &file);
    ioflow_handle *unknown = open_handle("c", "y", &file);
    scanned writes[2];
    write_bytes(&writes[0], trusted, 0, SIGNATURE, SIGNATURE_LENGTH);
    write_bytes(&writes[1], unknown, 8UL * KB, SIGNATURE, SIGNATURE_LENGTH);
    scan_all(1);
    assert_null(ioflow_next(rig.device, rig.now_ns));
    begin_batch();
    add_policy("b", (service_call){.queue = 2});
    commit();
    assert_int_equal(expect_next(&writes[0], IOFLOW_PASSED), 0);
    rig.now_ns += SECOND;
    scan_all(1);
    expect_next(&writes[1], IOFLOW_DETECTED);
    close_handle(known);
    close_handle(trusted);
    close_handle(unknown);
}

TEST(a_hop_is_skipped_for_the_scanners_own_account_and_where_a_stage_above_has_taken_it) {
    ioflow_handle *direct = open_routed(0);
    ioflow_handle *tagged = ioflow_handle_open(
        rig.device, &(ioflow_header){text_of("a"), text_of("X"), text_of("x"), true}, &file, rig.now_ns);
    assert_true(ioflow_handle_is_routed(tagged, IOFLOW_WRITE));
    begin_batch();
    add_route(NULL, 1, 0, IOFLOW_ROUTING_TAKEN_UPSTREAM);
    commit();
    assert_false(ioflow_handle_is_routed(tagged, IOFLOW_WRITE));
    assert_true(ioflow_handle_is_routed(direct, IOFLOW_WRITE));
    begin_batch();
    add_route("a", 0, 0, IOFLOW_ROUTING_EXEMPT);
    commit();
    assert_false(ioflow_handle_is_routed(direct, IOFLOW_WRITE));
    close_handle(direct);
    close_handle(tagged);
}

TEST(flows_take_turns_at_a_scanner_and_a_cancelled_write_frees_those_behind_it) {
    ioflow_handle *flooding = open_routed(0);
    begin_batch();
    add_route("b", 1, 0, 0);
    commit();
    ioflow_handle *modest = open_handle("b", "x", &file);
    static scanned writes[9];
    for (size_t i = 0; i < 9; i++) {
        write_bytes(&writes[i], i < 8 ? flooding : modest, 0, blank, 32UL * KB);
    }
    test_scanner scanners[3] = {{.hop = 1}, {.hop = 1}, {.hop = 1}};
    for (size_t i = 0; i < 3; i++) {
        assert_true(scanner_step(&scanners[i]));
    }
    assert_true(scanners[0].vm[0] == 'b' || scanners[1].vm[0] == 'b');
    assert_true(scanner_step(&scanners[2]));
    assert_null(ioflow_next(rig.device, rig.now_ns));
    assert_true(ioflow_cancel(rig.device, &writes[0].request, rig.now_ns));
    expect_next(&writes[1], IOFLOW_PASSED);
    for (size_t i = 2; i < 9; i++) {
        assert_true(ioflow_cancel(rig.device, &writes[i].request, rig.now_ns));
    }
    close_handle(flooding);
    close_handle(modest);
}

TEST(a_write_is_scanned_again_when_the_neighbour_that_hid_half_a_signature_does_not_land) {
    ioflow_handle *handle = open_routed(0);
    memcpy(stored + IOFLOW_SCAN_MARGIN + 95, SIGNATURE, 5);
    scanned hiding;
    scanned completing;
    write_bytes(&hiding, handle, 0, blank, 100);
    write_bytes(&completing, handle, 100, &SIGNATURE[5], SIGNATURE_LENGTH - 5);
    test_scanner slow = {.hop = 1};
    assert_true(scanner_step(&slow));
    scan_all(1);

    assert_true(ioflow_cancel(rig.device, &hiding.request, rig.now_ns));
    scan_all(1);
    expect_next(&completing, IOFLOW_DETECTED);
    close_handle(handle);
}

TEST(a_signature_is_found_across_the_end_of_a_file_and_appends_that_overlap_in_time) {
    ioflow_handle *handle = open_routed(0);
    uint8_t end_of_file[IOFLOW_SCAN_MARGIN] = {0};
    memcpy(end_of_file + sizeof end_of_file - 2, SIGNATURE, 2);
    const uint32_t starts[] = {2, 4, 7, SIGNATURE_LENGTH};
    scanned writes[3];
    for (size_t i = 0; i < 3; i++) {
        uint32_t length = starts[i + 1] - starts[i];
        writes[i] = (scanned){{handle, IOFLOW_WRITE, length, UINT64_MAX, &writes[i].scan},
                              {(const uint8_t *)&SIGNATURE[starts[i]], length, IOFLOW_ON_WRITE}};
        assert_false(ioflow_submit(rig.device, &writes[i].request, rig.now_ns));
        ioflow_scan_supply(rig.device, &writes[i].scan, end_of_file, NULL, 0, rig.now_ns);
    }
    scan_all(1);
    assert_int_equal(writes[2].request.verdict, IOFLOW_DETECTED);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(writes[i].request.verdict == IOFLOW_PASSED, i < 2);
        assert_true(ioflow_cancel(rig.device, &writes[i].request, rig.now_ns));
    }
    close_handle(handle);
}

TEST(a_flush_waits_for_its_own_handles_scans_and_not_for_anothers) {
    ioflow_handle *routed = open_routed(0);
    ioflow_handle *other = open_handle("b", "Folder/File.bin", &file);
    scanned write;
    scanned own = {{routed, IOFLOW_FLUSH}};
    scanned others = {{other, IOFLOW_FLUSH}};
    write_bytes(&write, routed, 0, blank, KB);
    assert_false(ioflow_submit(rig.device, &own.request, rig.now_ns));
    assert_false(ioflow_submit(rig.device, &others.request, rig.now_ns));
    assert_int_equal(expect_next(&others, IOFLOW_PASSED), 0);
    assert_null(ioflow_next(rig.device, rig.now_ns));

    scan_all(1);
    expect_next(&write, IOFLOW_PASSED);
    expect_next(&own, IOFLOW_PASSED);
    close_handle(routed);
    close_handle(other);
}

TEST(bypass_passes_writes_that_wait_for_a_scanner_and_scans_no_more) {
    ioflow_handle *handle = open_routed(0);
    scanned waiting;
    write_bytes(&waiting, handle, 0, blank, KB);

    assert_int_equal(set_bypass(1), IOFLOW_OK);

    assert_int_equal(expect_next(&waiting, IOFLOW_PASSED), 0);
    assert_false(ioflow_handle_is_routed(handle, IOFLOW_WRITE));
    scanned later = {{handle, IOFLOW_WRITE, KB, 0, .scan = &later.scan}, {blank, KB, IOFLOW_ON_WRITE}};
    assert_true(ioflow_submit(rig.device, &later.request, rig.now_ns));
    ioflow_complete(rig.device, &later.request, KB, rig.now_ns);
    close_handle(handle);
}
