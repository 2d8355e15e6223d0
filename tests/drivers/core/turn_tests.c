/* Turns of 20 ms, on a device that takes 100 us for each request. */
#include "workload.h"

static void set_turns(service_call first, service_call second) {
    device_ns_per_8_kb = 100000;
    first.queue = 1;
    second.queue = 2;
    begin_batch();
    add_costs((costs_call){.window_ns = 5 * MS, .turn_ns = 20 * MS});
    add_bucket(1, 0, 0, SECOND / 10);
    add_policy("a", first);
    add_policy("b", second);
    commit();
}

static workload *stream(const char *vm, uint32_t depth, bool sequential) {
    return start((workload){.vm = vm, .size = 8 * KB, .depth = depth, .sequential = sequential});
}

TEST(a_sequential_stream_is_served_in_whole_turns_and_its_floor_pays_for_them) {
    set_turns((service_call){.floor_currency = IOFLOW_DEVICE_NS, .floor = SECOND / 5},
              (service_call){.floor_currency = IOFLOW_DEVICE_NS, .floor = 4 * SECOND / 5});
    const workload *sequential = stream("a", 4, true);
    const workload *random = stream("b", 32, false);
    run_for(SECOND);

    run_for(10 * SECOND);

    assert_within(sequential->iops, 2000, 0.02);
    assert_within(random->iops, 8000, 0.02);
    assert_in_range(sequential->runs, 78, 88);
}

TEST(floors_of_random_streams_are_served_in_spells_of_two_turns) {
    set_turns((service_call){.floor_currency = IOFLOW_DEVICE_NS, .floor = SECOND / 2},
              (service_call){.floor_currency = IOFLOW_DEVICE_NS, .floor = SECOND / 2});
    const workload *first = stream("a", 128, false);
    stream("b", 128, false);
    run_for(SECOND);

    run_for(10 * SECOND);

    assert_within(first->iops, 5000, 0.02);
    assert_in_range(first->longest_hold_ns, 40 * MS, 110 * MS);
}

TEST(a_turn_whose_requests_never_complete_ends_by_itself) {
    set_turns((service_call){0}, (service_call){0});
    ioflow_file files[2];
    ioflow_request requests[2];
    for (size_t i = 0; i < 2; i++) {
        ioflow_file_initialize(&files[i]);
        requests[i] = (ioflow_request){open_handle(i == 0 ? "a" : "b", "disk.vhdx", &files[i]), IOFLOW_READ, 8 * KB};
        assert_int_equal(ioflow_submit(rig.device, &requests[i], rig.now_ns), i == 0);
    }
    assert_null(ioflow_next(rig.device, rig.now_ns));

    assert_in_range(ioflow_wake_time_ns(rig.device) - rig.now_ns, 20 * MS, 100 * MS);
    rig.now_ns = ioflow_wake_time_ns(rig.device);

    assert_ptr_equal(ioflow_next(rig.device, rig.now_ns), &requests[1]);
    for (size_t i = 0; i < 2; i++) {
        ioflow_complete(rig.device, &requests[i], 8 * KB, rig.now_ns);
        ioflow_handle_close(requests[i].handle, rig.now_ns);
    }
}

TEST(high_priority_does_not_wait_for_a_turn_to_end) {
    set_turns((service_call){0}, (service_call){.priority = 6, .buckets = {1}});
    stream("a", 8, true);
    const workload *urgent = stream("b", 1, false);

    run_for(100 * MS);

    assert_in_range(urgent->completed, 50, 400);
    assert_in_range(urgent->longest_hold_ns, 0, MS);
}

TEST(a_ceiling_in_device_time_does_not_charge_cache_hits_in_full) {
    set_turns((service_call){.buckets = {1}}, (service_call){0});
    const workload *reader = stream("a", 1, false);
    run_for(10 * SECOND);
    assert_within(reader->iops, 1000, 0.03);

    device_ns_per_8_kb = 20000;
    run_for(10 * SECOND);

    assert_within(reader->iops, 5000, 0.05);
}
