/* The device does 10,000 requests of 8 KB a second, and its window is 8 of them. */
#include "workload.h"

/* By weight alone, a request of "a" would wait for hundreds of the others'. */
static void set_target(service_call a, service_call b, uint64_t squeeze_bytes) {
    a.queue = 1;
    a.weight = 1;
    b.queue = 2;
    b.weight = 10000;
    begin_batch();
    add_costs((costs_call){.window_ns = 800000, .squeeze_bytes = squeeze_bytes});
    add_policy("a", a);
    add_policy("b", b);
    commit();
}

TEST(a_request_waits_out_its_slack_and_then_takes_the_fast_lane) {
    set_target((service_call){.target_ns = 10 * MS, .slack_ns = 5 * MS}, (service_call){0}, 0);
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 1});
    start((workload){"b", .size = 8 * KB, .depth = 256});
    run_for(SECOND);
    assert_int_equal(a->longest_hold_ns, 5 * MS);
    assert_in_range(report_of("a").hastened, 160, 180);
    assert_int_equal(report_of("a").late, 0);
    assert_int_equal(report_of("b").hastened, 0);
}

TEST(a_larger_request_has_less_slack) {
    set_target((service_call){.target_ns = 10 * MS, .slack_ns = 5 * MS, .ns_per_kb = 62500}, (service_call){0}, 0);
    workload *a = start((workload){"a", .size = 32 * KB, .depth = 1});
    start((workload){"b", .size = 8 * KB, .depth = 256});
    run_for(SECOND);
    assert_int_equal(a->longest_hold_ns, 3 * MS);
}

TEST(a_new_slack_applies_to_what_is_held) {
    set_target((service_call){.target_ns = 9 * SECOND, .slack_ns = 8 * SECOND}, (service_call){.priority = 5}, 0);
    start((workload){"b", .size = 8 * KB, .depth = 256});
    run_for(10 * MS);
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 1});
    run_for(100 * MS);
    assert_int_equal(a->completed, 0);

    set_target((service_call){.target_ns = 10 * MS}, (service_call){.priority = 5}, 0);
    run_for(2 * MS);
    assert_int_not_equal(a->completed, 0);
    flow_report report = report_of("a");
    assert_int_equal(report.late, 1);
    assert_int_equal(report.late_held_ns, 100 * MS);
    assert_in_range(report.late_ns, 100 * MS + 1, 101 * MS);
}

TEST(a_flood_in_the_fast_lane_leaves_others_their_floors) {
    set_target((service_call){.target_ns = MS}, (service_call){.floor = 3000}, 0);
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 256});
    workload *b = start((workload){"b", .size = 8 * KB, .depth = 64});
    run_for(3 * SECOND);
    assert_within(b->iops, 3000, 0.02);
    assert_within(a->iops, 7000, 0.02);
}

TEST(a_target_does_not_lift_a_ceiling) {
    set_target((service_call){.target_ns = MS, .buckets = {7}}, (service_call){0}, 0);
    begin_batch();
    add_bucket(7, 500, 0, 0);
    commit();
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 16});
    run_for(4 * SECOND);
    assert_within(a->iops, 500, 0.02);
}

TEST(a_squeeze_spares_targets_and_floors_and_ends_when_lifted) {
    const service_call target = {.target_ns = SECOND, .slack_ns = SECOND};
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 7});
    workload *b = start((workload){"b", .size = 8 * KB, .depth = 64});
    set_target(target, (service_call){0}, 1);
    run_for(SECOND);
    assert_within(b->iops, 1250, 0.03);
    assert_within(a->iops, 8750, 0.03);

    set_target(target, (service_call){.floor = 4000}, 1);
    run_for(SECOND);
    assert_within(b->iops, 4000, 0.03);

    set_target(target, (service_call){.floor = 4000}, 0);
    run_for(SECOND);
    assert_within(b->iops, 10000, 0.03);
}

TEST(slack_beyond_the_target_is_refused) {
    begin_batch();
    add_policy("a", (service_call){.queue = 1, .target_ns = MS, .slack_ns = 2 * MS});
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
}
