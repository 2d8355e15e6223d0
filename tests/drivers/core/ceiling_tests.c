#include "workload.h"

static void set_ceiling(uint64_t iops, uint64_t bytes, uint64_t device_ns) {
    begin_batch();
    add_costs((costs_call){0});
    add_bucket(1, iops, bytes, device_ns);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    commit();
}

TEST(ceiling_in_each_currency_is_met) {
    workload *vm = start((workload){"a", .size = 32 * KB, .depth = 8});
    set_ceiling(1000, 0, 0);
    run_for(10 * SECOND);
    assert_within(vm->iops, 250, 0.002);
    set_ceiling(0, (uint64_t)16 * MB, 0);
    run_for(10 * SECOND);
    assert_within(vm->iops, 512, 0.002);
    set_ceiling(0, 0, 300 * MS);
    run_for(10 * SECOND);
    assert_within(vm->iops, 750, 0.002);
}

TEST(of_two_currencies_the_tighter_binds) {
    set_ceiling(1000, (uint64_t)6 * MB, 0);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 8});
    run_for(10 * SECOND);
    assert_within(vm->iops, 1000, 0.002);
    vm->size = 8 * KB;
    run_for(SECOND);
    run_for(10 * SECOND);
    assert_within(vm->iops, 768, 0.002);
}

TEST(service_under_a_ceiling_is_evenly_paced) {
    set_ceiling(500, 0, 0);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 64});
    run_for(SECOND);
    run_for(SECOND);
    assert_int_equal(vm->longest_gap_ns, 2 * MS);
}

TEST(requests_larger_than_the_bucket_finish_at_the_right_rate_unforced) {
    set_ceiling(100, 0, 0);
    workload *vm = start((workload){"a", .size = MB, .depth = 4});
    run_for(1280 * SECOND);
    assert_in_range(vm->completed, 999, 1001);
    assert_int_equal(report_of("a").forced, 0);
}

TEST(ceilings_from_10_to_100000_iops_hold_on_a_jittery_coarse_timer) {
    for (uint64_t iops = 10; iops <= 100000; iops *= 10) {
        stop_workloads();
        rig_stop();
        rig_start(15600000);
        device_ns_per_8_kb = 2000;
        set_ceiling(iops, 0, 0);
        workload *vm = start((workload){"a", .size = 4 * KB, .depth = (uint32_t)(iops / 25 + 4)});
        run_for(SECOND);
        run_for(iops >= 10000 ? 8 * SECOND : 100 * SECOND);
        assert_within(vm->iops, iops, 0.005);
    }
}

TEST(after_any_idle_time_the_overshoot_is_at_most_the_bucket) {
    set_ceiling(1000, 0, 0);
    device_ns_per_8_kb = 1000;
    workload *vm = start((workload){"a", .size = 4 * KB});
    for (uint64_t idle_ns = MS; idle_ns < 1000000 * SECOND; idle_ns *= 3) {
        vm->depth = 0;
        run_for(300 * MS + idle_ns);
        vm->depth = 256;
        uint64_t span_ms = 1 + rig_random(200);
        run_for(span_ms * MS);
        assert_in_range(vm->completed, span_ms, span_ms + 50 + 1);
    }
}

TEST(the_hold_limit_outranks_a_ceiling_and_says_so) {
    set_ceiling(1, 0, 0);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 64});
    run_for(9 * SECOND);
    assert_int_equal(report_of("a").forced, 0);
    run_for(60 * SECOND);
    assert_int_equal(vm->longest_hold_ns, 10 * SECOND);
    assert_true(report_of("a").forced > 300);
    assert_true((rig.events & IOFLOW_EVENT_HOLD_LIMIT) != 0);

    /* The debt is one hold limit at most, so a VM that calms down is back at its ceiling soon. */
    vm->depth = 1;
    run_for(21 * SECOND);
    run_for(10 * SECOND);
    assert_in_range(vm->completed, 9, 11);
}

TEST(raising_a_ceiling_shrinks_the_debt_at_once) {
    set_ceiling(20, 0, 0);
    workload *vm = start((workload){"a", .size = MB, .depth = 1});
    run_for(100 * MS);
    set_ceiling(12800 / 2, 0, 0);
    run_for(SECOND);
    assert_in_range(vm->completed, 48, 51);
}

TEST(flows_that_share_a_bucket_share_it_fairly_whatever_their_depth_or_size) {
    begin_batch();
    add_bucket(1, 3000, 0, 0);
    add_rule((rule_call){.id = 1, .queue = 1});
    add_service((service_call){.queue = 1, .buckets = {1}});
    commit();
    workload *deep = start((workload){"a", .size = 8 * KB, .depth = 256});
    workload *shallow = start((workload){"b", .size = 8 * KB, .depth = 1});
    workload *large = start((workload){"c", .size = 80 * KB, .depth = 4});
    device_ns_per_8_kb = 10000;
    run_for(10 * SECOND);
    assert_within(deep->iops, 1000, 0.01);
    assert_within(shallow->iops, 1000, 0.01);
    assert_within(large->iops, 100, 0.01);
}

TEST(a_flow_under_two_busy_buckets_gets_a_share_of_both) {
    begin_batch();
    add_bucket(1, 1000, 0, 0);
    add_bucket(2, 1000, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    add_policy("b", (service_call){.queue = 2, .buckets = {2}});
    add_policy("both", (service_call){.queue = 3, .buckets = {1, 2}});
    commit();
    workload *a = start((workload){"a", .size = 4 * KB, .depth = 32});
    workload *b = start((workload){"b", .size = 4 * KB, .depth = 32});
    workload *both = start((workload){"both", .size = 4 * KB, .depth = 32});
    run_for(10 * SECOND);
    assert_within(a->iops + both->iops, 1000, 0.005);
    assert_within(b->iops + both->iops, 1000, 0.005);
    assert_true(both->iops > 330);
}

TEST(a_cap_binds_on_top_of_a_floor_and_spares_the_policys_other_vms) {
    begin_batch();
    add_costs((costs_call){.window_ns = MS});
    add_rule((rule_call){.id = 1, .queue = 1});
    add_service((service_call){.queue = 1, .floor = 5000});
    add_rule((rule_call){.id = 2, .cap = 7, .vm = "noisy"});
    add_bucket(7, 100, 0, 0);
    commit();
    workload *noisy = start((workload){"noisy", .size = 4 * KB, .depth = 32});
    workload *other = start((workload){"other", .size = 4 * KB, .depth = 32});
    run_for(5 * SECOND);
    assert_within(noisy->iops, 100, 0.01);
    assert_within(other->iops, 9900, 0.01);
}

TEST(a_handle_that_a_client_stage_governs_is_not_charged_again) {
    set_ceiling(100, 0, 0);
    workload *vm = start((workload){"host", .size = 4 * KB, .depth = 4});
    ioflow_header tag = {{"a", 1}, {"X", 1}, {"disk.vhdx", 9}, true};
    assert_true(ioflow_handle_identify(vm->handle, &tag, rig.now_ns));
    run_for(SECOND);
    assert_within(vm->iops, 10000, 0.01);
    assert_int_equal(report_of("a").queue, 1);
    assert_int_equal(report_of("a").flags, IOFLOW_FLOW_GOVERNED_UPSTREAM);
}

TEST(reads_and_writes_in_one_flow_do_not_starve_each_other) {
    set_ceiling(1000, 0, 0);
    workload *reader = start((workload){"a", .operation = IOFLOW_READ, .size = 4 * KB, .depth = 256});
    workload *writer = start((workload){"a", .operation = IOFLOW_WRITE, .size = 4 * KB, .depth = 1});
    run_for(5 * SECOND);
    assert_true(writer->iops > 300 && writer->longest_latency_ns < 5 * MS);
    reader->depth = 1;
    writer->depth = 256;
    run_for(SECOND);
    run_for(5 * SECOND);
    assert_true(reader->iops > 300 && reader->longest_latency_ns < 5 * MS);
}

TEST(a_flow_too_deep_for_a_shared_ceiling_does_not_shut_out_the_others) {
    set_ceiling(100, 0, 0);
    start((workload){"a", "1.vhdx", .size = MB, .depth = 16});
    workload *modest = start((workload){"a", "2.vhdx", .size = 8 * KB, .depth = 2});
    run_for(20 * SECOND);
    run_for(60 * SECOND);
    assert_true(modest->iops >= 50 && modest->longest_hold_ns < 2 * SECOND);
}

TEST(a_read_that_comes_back_short_is_charged_for_what_it_returned) {
    set_ceiling(0, MB, 0);
    workload *vm = start((workload){"a", .size = 128 * KB, .depth = 1, .returns = 4 * KB});
    run_for(10 * SECOND);
    assert_within(vm->iops, 256, 0.02);
    assert_int_equal(report_of("a").amounts[IOFLOW_BYTES], vm->completed * 4 * KB);
}
