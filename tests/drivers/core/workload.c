#include "workload.h"

#include <stdlib.h>
#include <sys/queue.h>

#define MOST_WORKLOADS 16

typedef struct transfer {
    ioflow_request request;
    workload *owner;
    uint64_t submitted_ns;
    uint64_t done_ns;
    STAILQ_ENTRY(transfer) link;
} transfer;

uint64_t device_ns_per_8_kb;

static workload workloads[MOST_WORKLOADS];
static size_t workload_count;
static STAILQ_HEAD(, transfer) in_device = STAILQ_HEAD_INITIALIZER(in_device);
static uint64_t busy_until_ns;
static uint64_t next_tick_ns;
static const workload *last_sender;

workload *start(workload settings) {
    workload *self = &workloads[workload_count++];
    *self = settings;
    ioflow_file_initialize(&self->file);
    self->handle = open_handle(self->vm, self->path != NULL ? self->path : "disk.vhdx", &self->file);
    return self;
}

static void send_to_device(transfer *each) {
    workload *owner = each->owner;
    owner->longest_hold_ns = ioflow_max(owner->longest_hold_ns, rig.now_ns - each->submitted_ns);
    owner->longest_gap_ns = ioflow_max(owner->longest_gap_ns, rig.now_ns - owner->last_release_ns);
    owner->last_release_ns = rig.now_ns;
    owner->runs += owner != last_sender ? 1 : 0;
    last_sender = owner;
    uint64_t size = ioflow_max(owner->size, 8192);
    each->done_ns = busy_until_ns = ioflow_max(busy_until_ns, rig.now_ns) + device_ns_per_8_kb * size / 8192;
    STAILQ_INSERT_TAIL(&in_device, each, link);
}

static void top_up(workload *self) {
    for (; self->outstanding < self->depth; self->outstanding++) {
        transfer *each = malloc(sizeof *each);
        *each = (transfer){.request = {self->handle, self->operation, self->size}, self, rig.now_ns};
        each->request.offset = self->issued++ * self->size * (self->sequential ? 1 : 100);
        if (ioflow_submit(rig.device, &each->request, rig.now_ns)) {
            send_to_device(each);
        }
    }
}

static void pump(void) {
    for (ioflow_request *next = NULL; (next = ioflow_next(rig.device, rig.now_ns)) != NULL;) {
        send_to_device((transfer *)next);
    }
}

static void complete_first(void) {
    transfer *each = STAILQ_FIRST(&in_device);
    workload *owner = each->owner;
    STAILQ_REMOVE_HEAD(&in_device, link);
    ioflow_complete(rig.device, &each->request, owner->returns != 0 ? owner->returns : owner->size, rig.now_ns);
    owner->completed++;
    owner->outstanding--;
    owner->longest_latency_ns = ioflow_max(owner->longest_latency_ns, rig.now_ns - each->submitted_ns);
    free(each);
    if (rig.timer_tick_ns < MS) {
        pump();
    }
    top_up(owner);
}

static uint64_t next_wake_ns(void) {
    if (rig.timer_tick_ns < MS) {
        pump();
        return ioflow_wake_time_ns(rig.device);
    }
    if (next_tick_ns <= rig.now_ns) {
        pump();
        next_tick_ns = rig.now_ns + rig.timer_tick_ns * (80 + rig_random(41)) / 100;
    }
    return next_tick_ns;
}

void run_for(uint64_t duration_ns) {
    uint64_t end_ns = rig.now_ns + duration_ns;
    for (workload *each = workloads; each < workloads + workload_count; each++) {
        each->completed = each->runs = each->longest_hold_ns = each->longest_latency_ns = each->longest_gap_ns = 0;
        each->last_release_ns = rig.now_ns;
        top_up(each);
    }
    while (rig.now_ns < end_ns) {
        uint64_t wake_ns = ioflow_min(next_wake_ns(), end_ns);
        assert_true(wake_ns > rig.now_ns);
        const transfer *first = STAILQ_FIRST(&in_device);
        bool completion_first = first != NULL && first->done_ns <= wake_ns;
        rig.now_ns = completion_first ? first->done_ns : wake_ns;
        if (completion_first) {
            complete_first();
        }
    }
    for (workload *each = workloads; each < workloads + workload_count; each++) {
        each->iops = (double)each->completed * (double)SECOND / (double)duration_ns;
    }
}

void stop_workloads(void) {
    for (size_t i = 0; i < workload_count; i++) {
        workloads[i].depth = 0;
    }
    ioflow_drain(rig.device);
    pump();
    while (!STAILQ_EMPTY(&in_device)) {
        complete_first();
    }
    for (; workload_count > 0; workload_count--) {
        assert_int_equal(workloads[workload_count - 1].outstanding, 0);
        ioflow_handle_close(workloads[workload_count - 1].handle, rig.now_ns);
    }
    busy_until_ns = next_tick_ns = 0;
}
