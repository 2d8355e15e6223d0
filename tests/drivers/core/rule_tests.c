#include <stdio.h>
#include <string.h>

#include "model.h"
#include "names.h"
#include "workload.h"

static uint64_t queue_of(const char *vm, const char *path, ioflow_operation operation) {
    ioflow_file file;
    ioflow_handle *handle = open_handle(vm, path, &file);
    uint64_t queue = handle->flows[operation]->queue->by_id.key;
    ioflow_handle_close(handle, rig.now_ns);
    return queue;
}

/* What a pattern means, written the obvious way. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool plainly_matches(const char *pattern, const char *name, bool at_step) {
    if (at_step && strncmp(pattern, "**/", 3) == 0) {
        const char *slash = strchr(name, '/');
        return plainly_matches(pattern + 3, name, true) || (slash != NULL && plainly_matches(pattern, slash + 1, true));
    }
    if (*pattern == '*') {
        bool crosses = pattern[1] == '*';
        return plainly_matches(pattern + (crosses ? 2 : 1), name, false) ||
               (*name != '\0' && (crosses || *name != '/') && plainly_matches(pattern, name + 1, false));
    }
    if (*pattern == '\0' || *name == '\0') {
        return *pattern == *name;
    }
    return (*pattern == '?' ? *name != '/' : *pattern == *name) &&
           plainly_matches(pattern + 1, name + 1, *pattern == '/');
}

static void random_text(char *text, uint64_t longest, const char *alphabet) {
    size_t length = 1 + rig_random(longest);
    for (size_t i = 0; i < length; i++) {
        text[i] = alphabet[rig_random(strlen(alphabet))];
    }
    text[length] = '\0';
}

TEST(wildcards_match_as_a_plain_reference_does) {
    for (int round = 0; round < 300000; round++) {
        char pattern[10];
        char name[10];
        random_text(pattern, 8, "ab/***?");
        random_text(name, 8, "aab/");
        bool matches = ioflow_glob_matches((ioflow_text){pattern, strlen(pattern)}, (ioflow_text){name, strlen(name)});
        if (matches != plainly_matches(pattern, name, true)) {
            fail_msg("%s against %s gave %d", pattern, name, matches);
        }
    }
}

TEST(the_index_finds_the_rule_that_a_scan_would) {
    enum { RULES = 60 };
    static const char *const vms[] = {"", "a", "b"};
    static char patterns[RULES][10];
    rule_call rules[RULES];
    for (int round = 0; round < 100; round++) {
        begin_batch_at(1, 1, IOFLOW_BATCH_REPLACE);
        for (uint64_t i = 0; i < RULES; i++) {
            bool by_disk = rig_random(3) == 0;
            random_text(patterns[i], 6, by_disk ? "aabb*?" : "aabb/**?");
            rules[i] = (rule_call){i, rig_random(20), i + 1, .vm = vms[rig_random(3)]};
            *(by_disk ? &rules[i].disk : &rules[i].file) = patterns[i];
            add_rule(rules[i]);
        }
        commit();
        for (int open = 0; open < 100; open++) {
            char path[10];
            random_text(path, 6, "aabb/");
            const char *disk = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
            const rule_call *winner = NULL;
            for (const rule_call *rule = rules; rule < rules + RULES; rule++) {
                bool fits = rule->vm[0] != 'b' && (rule->disk != NULL ? plainly_matches(rule->disk, disk, true)
                                                                      : plainly_matches(rule->file, path, true));
                winner = fits && (winner == NULL || rule->rank < winner->rank) ? rule : winner;
            }
            assert_int_equal(queue_of("a", path, IOFLOW_READ), winner != NULL ? winner->queue : 0);
        }
    }
}

TEST(rules_match_by_operation_share_and_name_in_any_letter_case) {
    begin_batch();
    add_rule((rule_call){.id = 1, .queue = 1, .share = "y"});
    add_rule((rule_call){.id = 2, .queue = 2, .share = "x", .disk = "Log.vhdx", .operations = 1 << IOFLOW_WRITE});
    add_rule((rule_call){.id = 3, .queue = 3, .file = "m\xc3\xbcller/\xef\xbd\x81?"});
    add_rule((rule_call){.id = 4, .queue = 4});
    commit();
    assert_int_equal(queue_of("a", "sql/LOG.VHDX", IOFLOW_WRITE), 2);
    assert_int_equal(queue_of("a", "sql/LOG.VHDX", IOFLOW_READ), 4);
    assert_int_equal(queue_of("a", "M\xc3\x9cLLER/\xef\xbc\xa1\xc3\xa9", IOFLOW_READ), 3);
}

TEST(a_checkpoint_counts_as_its_base_disk) {
    begin_batch();
    add_rule((rule_call){.id = 1, .queue = 1, .disk = "my_log.vhdx"});
    commit();
    assert_int_equal(queue_of("a", "sql/my_log_5D9E9825-1973-4B27-9AF1-BA77940A4066.avhdx", IOFLOW_READ), 1);
    assert_string_equal(report_of("a").disk, "my_log.vhdx");
    assert_int_equal(queue_of("a", "sql/my_log_5D9E9825-1973-4B27-9AF1-BA77940A406X.avhdx", IOFLOW_READ), 0);
}

TEST(a_hundred_thousand_rules_fit_and_can_be_removed) {
    begin_batch();
    for (uint64_t i = 1; i <= 100000; i++) {
        char file[32];
        (void)snprintf(file, sizeof file, i % 2 == 0 ? "vm%d/*.vhdx" : "**/disk%d.vhdx", (int)i);
        add_rule((rule_call){.id = i, .queue = i, .file = file});
    }
    commit();
    assert_int_equal(queue_of("a", "vm99998/disk99999.vhdx", IOFLOW_READ), 99998);
    begin_batch();
    remove_rule(99998);
    commit();
    assert_int_equal(queue_of("a", "vm99998/disk99999.vhdx", IOFLOW_READ), 99999);
}

TEST(with_no_rule_a_request_waits_one_second_and_then_takes_the_fallback) {
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 1});
    assert_int_equal(rig.events, IOFLOW_EVENT_RULE_MISS);
    run_for(2 * SECOND);
    assert_int_equal(vm->longest_hold_ns, SECOND);
    assert_within(vm->completed, 10000, 0.01);
    assert_int_equal(report_of("a").flags, IOFLOW_FLOW_RULE_MISS);
    assert_in_range(rig.device->bypassed[IOFLOW_BYPASS_NO_RULE], vm->completed, vm->completed + 1);
}

TEST(a_rule_that_answers_a_miss_governs_the_requests_that_waited) {
    begin_batch();
    add_costs((costs_call){.flags = IOFLOW_DEVICE_ASK_UNKNOWN_VMS});
    add_rule((rule_call){.id = 9, .rank = 9});
    commit();
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 32});
    run_for(20 * MS);
    assert_int_equal(vm->completed, 0);
    begin_batch();
    add_bucket(1, 100, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    commit();
    run_for(100 * MS);
    assert_in_range(vm->completed, 10, 11);
}

TEST(removing_a_rule_frees_its_held_requests_and_in_time_its_memory) {
    begin_batch();
    add_rule((rule_call){.id = 9, .rank = 9});
    add_bucket(1, 10, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    commit();
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 32});
    run_for(SECOND);
    vm->depth = 0;
    begin_batch();
    remove_rule(1);
    commit();
    run_for(10 * MS);
    assert_int_equal(vm->outstanding, 0);
    run_for(61 * SECOND);
    assert_int_equal(report_of("a").queue, 0);
    assert_int_equal(rig.device->queues.count, 1);
    assert_int_equal(rig.device->buckets.count, 0);
}

TEST(a_windows_account_waits_for_no_rule_and_a_users_ceiling_can_be_left_to_the_server) {
    begin_batch();
    add_costs((costs_call){.flags = IOFLOW_DEVICE_ASK_UNKNOWN_VMS | IOFLOW_DEVICE_SERVER_CHARGES_USERS});
    add_policy("", (service_call){.queue = 1, .buckets = {1}});
    commit();
    const struct {
        const char *identity;
        uint32_t flags;
    } cases[] = {{"S-1-5-83-1-7", IOFLOW_FLOW_RULE_MISS},
                 {"uid:7", IOFLOW_FLOW_RULE_MISS},
                 {"S-1-5-18", 0},
                 {"S-1-5-21-7", IOFLOW_FLOW_GOVERNED_UPSTREAM}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        start((workload){cases[i].identity});
        flow_report flow = report_of(cases[i].identity);
        assert_int_equal(flow.flags, cases[i].flags);
        assert_int_equal(flow.gate_count, cases[i].flags != IOFLOW_FLOW_GOVERNED_UPSTREAM);
    }
}

TEST(a_queue_that_always_charges_has_its_buckets_but_no_caps_for_io_governed_upstream) {
    ioflow_file file;
    ioflow_file_initialize(&file);
    ioflow_header header = {text_of("a"), text_of("X"), text_of("disk.vhdx"), true};
    ioflow_handle *handle = ioflow_handle_open(rig.device, &header, &file, rig.now_ns);
    for (int always = 0; always <= 1; always++) {
        begin_batch();
        add_policy("a", (service_call){.queue = 1, .buckets = {7}, .always_charges = always != 0});
        add_rule((rule_call){.id = 2, .cap = 9});
        commit();
        assert_int_equal(report_of("a").gate_ids, always != 0 ? 7 : 0);
    }
    ioflow_handle_close(handle, rig.now_ns);
}
