#include "workload.h"

static void set_ceiling(uint32_t flags, uint64_t window_ns) {
    begin_batch();
    add_costs((costs_call){.flags = flags, .window_ns = window_ns});
    add_bucket(1, 1000, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1}});
    add_policy("b", (service_call){.queue = 2});
    commit();
}

TEST(bypass_frees_what_is_held_outlasts_batches_and_leaves_no_lasting_debt) {
    set_ceiling(0, 0);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 64});
    run_for(SECOND);

    assert_int_equal(set_bypass(1), IOFLOW_OK);
    run_for(MS);
    assert_int_equal(report_of("a").held, 0);
    set_ceiling(0, 0);
    run_for(SECOND);
    assert_within(vm->iops, 10000, 0.01);
    assert_int_equal(vm->longest_hold_ns, 0);
    assert_int_equal(report_of("a").forced + report_of("a").would_hold, 0);

    assert_int_equal(set_bypass(0), IOFLOW_OK);
    run_for(10 * SECOND);
    assert_within(vm->iops, 1000, 0.02);
}

TEST(bypass_with_a_bad_value_changes_nothing) {
    set_ceiling(0, 0);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 4});
    assert_int_equal(set_bypass(2), IOFLOW_BAD_VALUE);
    begin_message(IOFLOW_SET_BYPASS);
    assert_int_equal(send_message(), IOFLOW_MALFORMED);
    run_for(SECOND);
    assert_within(vm->iops, 1000, 0.02);
}

TEST(observing_holds_nothing_and_counts_the_excess_over_the_ceiling) {
    set_ceiling(IOFLOW_DEVICE_OBSERVE, 0);
    workload *limited = start((workload){"a", .size = 4 * KB, .depth = 4});
    start((workload){"b", .size = 4 * KB, .depth = 4});
    run_for(10 * SECOND);
    assert_within(limited->iops, 5000, 0.01);
    assert_int_equal(limited->longest_hold_ns, 0);
    assert_within(report_of("a").would_hold, 40000, 0.01);
    assert_int_equal(report_of("b").would_hold, 0);
}

TEST(observing_counts_what_the_window_would_hold) {
    set_ceiling(IOFLOW_DEVICE_OBSERVE, MS);
    workload *vm = start((workload){"b", .size = 4 * KB, .depth = 4});
    run_for(SECOND);
    assert_int_equal(report_of("b").would_hold, 0);
    vm->depth = 64;
    run_for(SECOND);
    assert_int_equal(vm->longest_hold_ns, 0);
    assert_within(report_of("b").would_hold, 10000, 0.02);
}
