/* The device does 10,000 requests of 8 KB a second, and its window is 8 of them. */
#include "workload.h"

static void set_policies(service_call a, service_call b) {
    a.queue = 1;
    b.queue = 2;
    begin_batch();
    add_costs((costs_call){.window_ns = 800000});
    add_policy("a", a);
    add_policy("b", b);
    commit();
}

TEST(weights_divide_device_time_whatever_the_depth_or_size) {
    set_policies((service_call){.weight = 300}, (service_call){.weight = 100});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 16});
    workload *b = start((workload){"b", .size = 32 * KB, .depth = 64});
    run_for(2 * SECOND);
    assert_within(a->iops, 7500, 0.01);
    assert_within(b->iops * 4, 2500, 0.01);
}

TEST(floors_come_first_and_weights_divide_the_rest) {
    set_policies((service_call){.floor = 4000, .weight = 100}, (service_call){.weight = 200});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 16});
    workload *b = start((workload){"b", .size = 8 * KB, .depth = 64});
    run_for(2 * SECOND);
    assert_within(a->iops, 6000, 0.01);
    assert_within(b->iops, 4000, 0.01);

    a->depth = 0;
    run_for(SECOND);
    assert_within(b->iops, 10000, 0.01);

    /* However long the idle time, it earns 10 ms of the floor, and 20 ms and four requests by weight. */
    a->depth = 16;
    run_for(500 * MS);
    assert_in_range(a->completed, 3000, 3000 + 40 + 204);
}

TEST(a_floor_in_bytes_is_met_with_large_requests) {
    set_policies((service_call){.floor_currency = IOFLOW_BYTES, .floor = (uint64_t)60 * MB, .weight = 1},
                 (service_call){.weight = 10000});
    workload *a = start((workload){"a", .size = MB, .depth = 4});
    start((workload){"b", .size = 8 * KB, .depth = 256});
    run_for(5 * SECOND);
    assert_within(a->iops, 60, 0.01);
}

TEST(a_policys_share_does_not_grow_with_its_vms_and_they_split_it_evenly) {
    set_policies((service_call){0}, (service_call){0});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 16});
    workload *b1 = start((workload){"b", "1.vhdx", .size = 8 * KB, .depth = 8});
    workload *b2 = start((workload){"b", "2.vhdx", .size = 8 * KB, .depth = 128});
    run_for(2 * SECOND);
    assert_within(a->iops, 5000, 0.01);
    assert_within(b1->iops, 2500, 0.01);
    assert_within(b2->iops, 2500, 0.01);
}

TEST(floors_that_the_device_cannot_meet_shrink_in_proportion_and_leave_no_debt) {
    set_policies((service_call){.floor = 15000}, (service_call){.floor = 5000});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 32});
    workload *b = start((workload){"b", .size = 8 * KB, .depth = 32});
    run_for(5 * SECOND);
    assert_within(a->iops, 7500, 0.01);
    assert_within(b->iops, 2500, 0.01);

    device_ns_per_8_kb = 25000;
    run_for(200 * MS);
    run_for(SECOND);
    assert_within(a->iops, 25000, 0.01);
}

TEST(a_floor_that_its_flow_is_too_shallow_to_use_costs_the_others_nothing) {
    set_policies((service_call){.floor = 5000}, (service_call){.floor = 4000, .weight = 1});
    begin_batch();
    add_policy("c", (service_call){.queue = 3, .weight = 10000});
    commit();
    start((workload){"a", .size = 8 * KB, .depth = 1});
    workload *b = start((workload){"b", .size = 8 * KB, .depth = 32});
    start((workload){"c", .size = 8 * KB, .depth = 32});
    run_for(5 * SECOND);
    assert_within(b->iops, 4000, 0.01);
}

TEST(high_priority_is_not_held_and_waits_below_for_one_window_and_one_request) {
    set_policies((service_call){.priority = 6}, (service_call){0});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 1});
    workload *flood = start((workload){"b", .size = 8 * KB, .depth = 256});
    run_for(SECOND);
    assert_int_equal(a->longest_hold_ns, 0);
    assert_in_range(a->longest_latency_ns, 100000, 800000 + 2 * 100000);

    flood->size = 8 * MB;
    flood->depth = 0;
    run_for(30 * SECOND);
    flood->depth = 4;
    run_for(2 * SECOND);
    assert_int_equal(a->longest_hold_ns, 0);
    assert_in_range(a->longest_latency_ns, 1024 * 100000, 800000 + 1025 * 100000);
}

TEST(a_higher_priority_takes_all_the_spare_but_no_floor) {
    set_policies((service_call){.priority = 6}, (service_call){.floor = 7000, .priority = 1});
    workload *high = start((workload){"a", .size = 8 * KB, .depth = 256});
    workload *low = start((workload){"b", .size = 8 * KB, .depth = 32});
    run_for(5 * SECOND);
    assert_within(low->iops, 7000, 0.01);
    assert_within(high->iops, 3000, 0.02);
}

TEST(a_starved_priority_is_still_released_by_the_hold_limit) {
    set_policies((service_call){0}, (service_call){.priority = 1});
    device_ns_per_8_kb = MS;
    start((workload){"a", .size = 8 * KB, .depth = 32});
    workload *low = start((workload){"b", .size = 8 * KB, .depth = 1});
    run_for(25 * SECOND);
    assert_int_equal(low->completed, 2);
    assert_int_equal(report_of("b").forced, 2);
}

TEST(a_flow_has_no_more_in_flight_than_the_depth_limit) {
    begin_batch();
    add_costs((costs_call){.flow_depth = 10});
    add_rule((rule_call){.id = 1});
    commit();
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 100});
    run_for(SECOND);
    assert_within(a->iops, 10000, 0.01);
    assert_int_equal(report_of("a").held, 90);
}

/* The device is always busy, so the mean in flight is the mean time below. */
static double mean_in_flight_ns(costs_call costs, uint32_t size) {
    begin_batch();
    add_costs(costs);
    add_rule((rule_call){.id = 1});
    commit();
    start((workload){"a", .size = size, .depth = 64});
    run_for(2 * SECOND);
    flow_report flow = report_of("a");
    return 1000.0 * (double)flow.occupancy / (double)flow.amounts[IOFLOW_DEVICE_NS];
}

TEST(a_window_is_rounded_up_to_whole_requests) {
    assert_within(mean_in_flight_ns((costs_call){.window_ns = 230000}, 8 * KB), 300000, 0.005);
}

TEST(an_average_window_holds_a_part_of_a_request) {
    assert_within(mean_in_flight_ns((costs_call){.window_ns = 230000, .window_is_average = true}, 8 * KB), 230000,
                  0.02);
}

TEST(an_average_window_below_one_request_pauses_between_them_for_at_most_eight_round_trips) {
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 64});
    const uint64_t cases[][2] = {{25000, 2500}, {1, 10000 / 9}};
    for (size_t i = 0; i < 2; i++) {
        begin_batch();
        add_costs((costs_call){.window_ns = cases[i][0], .window_is_average = true});
        add_rule((rule_call){.id = 1});
        commit();
        run_for(SECOND);
        assert_within(a->iops, cases[i][1], 0.01);
    }
}

TEST(the_least_depth_in_pieces_counts_each_64_kb) {
    assert_within(mean_in_flight_ns((costs_call){.window_ns = 1, .minimum_pieces = 8}, 128 * KB), 4 * 1600000, 0.01);
}

TEST(the_io_path_never_allocates) {
    set_policies((service_call){.floor = 1000, .buckets = {1}}, (service_call){0});
    workload *a = start((workload){"a", .size = 8 * KB, .depth = 16});
    start((workload){"b", .operation = IOFLOW_WRITE, .size = 8 * KB, .depth = 16});
    long before = rig.allocations;
    run_for(SECOND);
    assert_true(a->completed > 1000);
    assert_int_equal(rig.allocations, before);
}
