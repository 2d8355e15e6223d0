#include <stdio.h>

#include "workload.h"

static void add_tight_policy(void) {
    add_costs((costs_call){.window_ns = MS});
    add_bucket(1, 100, 0, 0);
    add_policy("a", (service_call){.queue = 1, .buckets = {1, 2}});
    add_routing(1, 1, 0);
}

static workload *start_unlimited(void) {
    begin_batch();
    add_rule((rule_call){.id = 9, .rank = 9});
    commit();
    return start((workload){"a", .size = 4 * KB, .depth = 4});
}

static bool is_unlimited(const workload *vm) {
    run_for(20 * MS);
    return vm->completed > 150;
}

TEST(a_batch_with_one_bad_call_changes_nothing_and_names_it) {
    workload *vm = start_unlimited();
    long memory = rig.live_allocations;
    begin_batch_at(7, 1, IOFLOW_BATCH_REPLACE);
    add_tight_policy();
    add_service((service_call){.queue = 2, .priority = 8});
    assert_int_equal(send_message(), IOFLOW_BAD_VALUE);
    assert_int_equal(rig.failed_call, 6);
    assert_true(is_unlimited(vm));
    assert_in_range(rig.live_allocations, memory, memory + 1); /* The table of buckets stays. */

    begin_batch();
    add_tight_policy();
    commit();
    assert_false(is_unlimited(vm));
}

TEST(a_batch_that_runs_out_of_memory_anywhere_loses_no_io) {
    int refusals = 0;
    for (long failing = 1; rig.failing_allocation <= 0; failing++) {
        stop_workloads();
        rig_stop();
        rig_start(100000);
        workload *vm = start_unlimited();
        run_for(MS);
        begin_batch();
        add_tight_policy();
        rig.failing_allocation = failing;
        if (send_message() != IOFLOW_OK) {
            refusals++;
            assert_true(is_unlimited(vm));
        }
        run_for(100 * MS);
        assert_true(vm->completed > 0);
    }
    assert_true(refusals >= 7);
}

TEST(an_older_version_is_refused) {
    static const struct {
        uint64_t epoch, sequence;
        ioflow_status status;
    } batches[] = {{5, 10, IOFLOW_OK}, {5, 9, IOFLOW_STALE_VERSION}, {4, 99, IOFLOW_STALE_VERSION}, {5, 10, IOFLOW_OK},
                   {6, 1, IOFLOW_OK},  {5, 11, IOFLOW_STALE_VERSION}};
    for (size_t i = 0; i < sizeof batches / sizeof *batches; i++) {
        begin_batch_at(batches[i].epoch, batches[i].sequence, 0);
        assert_int_equal(send_message(), batches[i].status);
    }
}

TEST(a_record_may_gain_fields_but_not_lack_them) {
    for (int extra = -1; extra <= 1; extra++) {
        begin_batch();
        size_t record = begin_call(IOFLOW_REMOVE_QUEUE_RULE);
        for (int i = 0; i < 8 + extra; i++) {
            ioflow_write_u8(&rig.message, 1);
        }
        ioflow_write_end(&rig.message, record);
        assert_int_equal(send_message(), extra < 0 ? IOFLOW_MALFORMED : IOFLOW_OK);
    }
    begin_batch();
    ioflow_write_end(&rig.message, begin_call(IOFLOW_RESULT));
    assert_int_equal(send_message(), IOFLOW_UNKNOWN_CALL);
}

TEST(queue_info_lists_the_role_hops_and_devices) {
    static const uint8_t expected[] = "\x35\0\0\0\x42\0"
                                      "\1\0\2\x1f\0\0\0\xa0\x86\1\0\0\0\0\0\1\0\0\0\2\0\4\0disk\6\0detour"
                                      "\5\0" IOFLOW_RELEASE "\x37\0\0\0\0"
                                      "\x15\0\0\0\x43\0"
                                      "\0\0\0\0\1\0X\6\0/srv/x";
    begin_message(IOFLOW_GET_QUEUE_INFO);
    commit();
    assert_int_equal(rig.records.left, sizeof expected - 1);
    assert_memory_equal(rig.records.at, expected, sizeof expected - 1);
}

TEST(a_removed_device_is_gone_with_its_rules) {
    begin_batch();
    add_tight_policy();
    commit();
    ioflow_device_remove(rig.device);
    assert_int_equal(rig.live_allocations, 1);
    rig.device = ioflow_device_add(rig.stage, 1, (ioflow_text){"Y", 1}, (ioflow_text){"", 0}, NULL);
    assert_int_equal(ask_for_stats(0, 0, 0), IOFLOW_NO_SUCH_DEVICE);
}

static uint64_t count_flows(uint32_t flags, uint64_t queue, int *replies) {
    uint64_t flows = 0;
    uint64_t next = 0;
    do {
        assert_int_equal(ask_for_stats(flags, queue, next), IOFLOW_OK);
        ++*replies;
        for (next = 0; rig.records.left != 0;) {
            ioflow_reader fields;
            uint16_t kind = ioflow_read_record(&rig.records, &fields);
            flows += kind == IOFLOW_FLOW_STATS ? 1 : 0;
            next = kind == IOFLOW_MORE_STATS ? ioflow_read_u64(&fields) : 0;
        }
    } while (next != 0);
    return flows;
}

TEST(statistics_come_in_pages_and_only_for_flows_that_changed) {
    begin_batch();
    add_policy("vm7", (service_call){.queue = 3});
    commit();
    ioflow_file file;
    for (int i = 0; i < 2000; i++) {
        char vm[16];
        (void)snprintf(vm, sizeof vm, "vm%d", i);
        ioflow_handle_close(open_handle(vm, "f", &file), rig.now_ns);
    }
    int replies = 0;
    assert_int_equal(count_flows(0, 0, &replies), 1999);
    assert_true(replies > 1);
    assert_int_equal(count_flows(0, 0, &replies), 0);
    assert_int_equal(count_flows(IOFLOW_STATS_UNCHANGED_TOO | IOFLOW_STATS_ONE_QUEUE, 3, &replies), 1);
}

enum { THREADS = 3, ROUNDS = 3000, DEPTH = 8 };

typedef struct racer {
    ioflow_handle *handle;
    ioflow_request requests[DEPTH];
    uint64_t ended;
    bool busy[DEPTH];
} racer;

static racer racers[THREADS];
static atomic_uint_fast64_t shared_now_ns;
static atomic_int finished;

static void note_end(const ioflow_request *request) {
    racer *owner = &racers[((const char *)request - (const char *)racers) / (ptrdiff_t)sizeof(racer)];
    owner->busy[request - owner->requests] = false;
    owner->ended++;
}

static void *race(void *argument) {
    racer *self = argument;
    for (size_t submitted = 0, step = 0, done = 0; done < ROUNDS; step++) {
        uint64_t now_ns = atomic_fetch_add(&shared_now_ns, 20000);
        ioflow_request *request = &self->requests[step % DEPTH];
        pthread_mutex_lock(&rig.device_lock);
        if (!self->busy[step % DEPTH] && submitted < ROUNDS) {
            *request = (ioflow_request){self->handle, (ioflow_operation)(submitted++ % 4), 4 * KB};
            self->busy[step % DEPTH] = true;
            if (ioflow_submit(rig.device, request, now_ns)) {
                ioflow_complete(rig.device, request, 4 * KB, now_ns);
                note_end(request);
            }
        } else if (self->busy[step % DEPTH] && step % 7 == 0 && ioflow_cancel(rig.device, request, now_ns)) {
            note_end(request);
        }
        while ((request = ioflow_next(rig.device, now_ns)) != NULL) {
            ioflow_complete(rig.device, request, 4 * KB, now_ns);
            note_end(request);
        }
        done = self->ended;
        pthread_mutex_unlock(&rig.device_lock);
    }
    finished++;
    return NULL;
}

TEST(every_request_ends_once_while_batches_race_with_io_on_real_threads) {
    workload *vm = start_unlimited();
    vm->depth = 0;
    shared_now_ns = rig.now_ns;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        racers[i].handle = open_handle("a", i == 0 ? "0.vhdx" : "1.vhdx", &vm->file);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, race, &racers[i]);
    }
    while (finished < THREADS) {
        rig.now_ns = shared_now_ns;
        uint64_t queue = 1 + rig_random(3);
        begin_batch();
        add_bucket(queue, 1000 + rig_random(9000), 0, 0);
        add_rule((rule_call){.id = 1, .queue = queue, .operations = (uint8_t)(1 + rig_random(7))});
        add_service((service_call){queue, .floor = rig_random(2) * 500, .priority = (uint8_t)rig_random(8),
                                   .buckets = {queue}});
        commit();
        assert_int_equal(ask_for_stats(IOFLOW_STATS_HISTOGRAMS, 0, 0), IOFLOW_OK);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(racers[i].ended, ROUNDS);
        ioflow_handle_close(racers[i].handle, rig.now_ns);
    }
}
