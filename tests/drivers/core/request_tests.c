/* Single requests, under a ceiling of 10 IOPS on VM "a". */
#include "workload.h"

static ioflow_handle *open_limited(uint32_t queue_size) {
    begin_batch();
    add_bucket(1, 10, 0, 0);
    add_policy("a", (service_call){.queue = 1, .size = queue_size, .buckets = {1}});
    add_policy("b", (service_call){.queue = 2});
    commit();
    return start((workload){"a"})->handle;
}

static bool submit(ioflow_request *request, ioflow_handle *handle, ioflow_operation operation) {
    *request = (ioflow_request){handle, operation, 4 * KB};
    return ioflow_submit(rig.device, request, rig.now_ns);
}

static ioflow_request *next_after(uint64_t wait_ns) {
    rig.now_ns += wait_ns;
    return ioflow_next(rig.device, rig.now_ns);
}

static void complete(ioflow_request *request) {
    ioflow_complete(rig.device, request, 4 * KB, rig.now_ns);
}

TEST(a_flush_follows_the_writes_before_it_from_any_handle_but_not_those_after) {
    open_limited(0);
    workload *writer = start((workload){"a"});
    ioflow_handle *other = open_handle("b", "disk.vhdx", &writer->file);
    ioflow_request first;
    ioflow_request held;
    ioflow_request flush;
    ioflow_request later;
    assert_true(submit(&first, writer->handle, IOFLOW_WRITE));
    assert_false(submit(&held, writer->handle, IOFLOW_WRITE));
    assert_false(submit(&flush, other, IOFLOW_FLUSH));
    assert_false(submit(&later, writer->handle, IOFLOW_WRITE));

    assert_ptr_equal(next_after(100 * MS), &held);
    complete(&held);
    assert_null(next_after(0));
    complete(&first);
    assert_ptr_equal(next_after(0), &flush);
    complete(&flush);

    assert_true(ioflow_cancel(rig.device, &later, rig.now_ns));
    assert_true(submit(&flush, other, IOFLOW_FLUSH));
    complete(&flush);
    ioflow_handle_close(other, rig.now_ns);
}

TEST(cancelling_a_held_request_lets_the_next_go_and_frees_a_flush) {
    ioflow_handle *handle = open_limited(0);
    ioflow_request passed;
    ioflow_request write;
    ioflow_request flush;
    ioflow_request read;
    assert_true(submit(&passed, handle, IOFLOW_READ));
    assert_false(submit(&write, handle, IOFLOW_WRITE));
    assert_false(submit(&flush, handle, IOFLOW_FLUSH));
    assert_false(submit(&read, handle, IOFLOW_READ));

    assert_false(ioflow_cancel(rig.device, &passed, rig.now_ns));
    assert_true(ioflow_cancel(rig.device, &write, rig.now_ns));
    assert_ptr_equal(next_after(0), &flush);
    assert_null(next_after(0));
    assert_int_equal(ioflow_wake_time_ns(rig.device), rig.now_ns + 100 * MS);
    assert_ptr_equal(next_after(100 * MS), &read);
    complete(&passed);
    complete(&flush);
    complete(&read);
    assert_int_equal(report_of("a").cancelled, 1);
    assert_true(ioflow_wake_time_ns(rig.device) == IOFLOW_NEVER);
}

TEST(a_queue_past_its_size_raises_an_event_and_drops_nothing) {
    open_limited(8);
    workload *vm = start((workload){"a", .size = 4 * KB, .depth = 8});
    run_for(SECOND);
    assert_int_equal(rig.events, 0);
    vm->depth = 20;
    run_for(MS);
    assert_int_equal(rig.events, IOFLOW_EVENT_QUEUE_SIZE);
    assert_true(report_of("a").past_size >= 11);
    vm->depth = 0;
    run_for(3 * SECOND);
    assert_int_equal(vm->outstanding, 0);
}

TEST(a_request_that_crowds_the_host_forces_out_its_flows_oldest) {
    ioflow_handle *handle = open_limited(0);
    ioflow_request passed;
    ioflow_request oldest;
    ioflow_request crowding = {handle, IOFLOW_WRITE, 4 * KB, .crowded = true};
    assert_true(submit(&passed, handle, IOFLOW_READ));
    assert_false(submit(&oldest, handle, IOFLOW_READ));
    assert_null(next_after(MS));
    assert_false(ioflow_submit(rig.device, &crowding, rig.now_ns));
    assert_ptr_equal(next_after(0), &oldest);
    assert_null(next_after(0));
    assert_int_equal(report_of("a").forced, 1);
    complete(&passed);
    complete(&oldest);
    assert_true(ioflow_cancel(rig.device, &crowding, rig.now_ns));
}

TEST(creates_are_charged_only_when_a_rule_names_them) {
    ioflow_handle *handle = open_limited(0);
    ioflow_request creates[2];
    for (size_t i = 0; i < 2; i++) {
        assert_true(submit(&creates[i], handle, IOFLOW_CREATE));
        complete(&creates[i]);
    }
    begin_batch();
    add_rule((rule_call){.id = 9, .queue = 1, .operations = 1 << IOFLOW_CREATE});
    commit();
    assert_true(submit(&creates[0], handle, IOFLOW_CREATE));
    assert_false(submit(&creates[1], handle, IOFLOW_CREATE));
    assert_ptr_equal(next_after(100 * MS), &creates[1]);
    complete(&creates[0]);
    complete(&creates[1]);
}

TEST(statistics_keep_time_held_apart_from_time_below) {
    open_limited(0);
    workload *vm = start((workload){"a", .size = 12 * KB, .depth = 1});
    device_ns_per_8_kb = 2 * MS;
    run_for(1900 * MS);
    flow_report flow = report_of("a");
    assert_int_equal(vm->completed, 10);
    assert_int_equal(flow.requests[IOFLOW_READ], 10);
    assert_int_equal(flow.amounts[IOFLOW_NORMALIZED_IOS], 20);
    assert_int_equal(flow.amounts[IOFLOW_BYTES], 120 * KB);
    assert_int_equal(flow.total_ns[0], 9 * (197 * MS));
    assert_int_equal(flow.total_ns[1], 10 * (3 * MS));
    assert_int_equal(flow.bins[0][35], 9);  /* 196.6 to 262.1 ms */
    assert_int_equal(flow.bins[1][22], 10); /* 2.048 to 3.072 ms */
    assert_int_equal(flow.gate_wait_ns, 1900 * MS - 10 * (3 * MS));
    assert_int_equal(flow.window_wait_ns, 0);
}
