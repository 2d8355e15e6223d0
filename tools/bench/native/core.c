/*
 * core-bench backlogged|unhindered|open COUNT: the core alone, on one thread and a virtual clock, with COUNT queues or
 * rules. Prints the nanoseconds for one request or open, and the allocations in all of them.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "rig.h"

#define DEVICE_IOPS 1000000U
#define DEPTH 2
#define REQUESTS 2000000
#define OPENS 200000
#define RULES_IN_A_BATCH 10000
#define NAME_BYTES 64

typedef struct machine {
    ioflow_file file;
    ioflow_request requests[DEPTH];
} machine;

static size_t count;
static machine *machines;
static ioflow_request *below;
static size_t turn;
static long allocations;
static char vm_text[NAME_BYTES];
static char path_text[NAME_BYTES];

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A tenth as many run first, unmeasured. */
static double time_ns(void (*step)(void), long times) {
    for (long done = 0; done < times / 10; done++) {
        step();
    }
    allocations = rig.allocations;
    double start_ns = now_ns();
    for (long done = 0; done < times; done++) {
        step();
    }
    allocations = rig.allocations - allocations;
    return (now_ns() - start_ns) / (double)times;
}

static void report(double each_ns) {
    printf("%f %ld\n", each_ns, allocations);
}

static const char *vm_name(char name[NAME_BYTES], size_t index) {
    (void)snprintf(name, NAME_BYTES, "S-1-5-83-1-%zu-2-3-4", index);
    return name;
}

/* Floors add up to half of the device, and weights differ. No ceiling binds. One request is in flight at a time. */
static void start_machines(void) {
    char name[NAME_BYTES];
    begin_batch();
    add_costs((costs_call){.window_ns = 1});
    for (size_t index = 0; index < count; index++) {
        add_bucket(index + 1, UINT64_C(4) * DEVICE_IOPS / count, 0, 0);
        add_policy(vm_name(name, index), (service_call){.queue = index + 1,
                                                        .floor = DEVICE_IOPS / 2 / count,
                                                        .weight = 100 * (1 + index % 4),
                                                        .buckets = {index + 1}});
    }
    commit();
    machines = calloc(count, sizeof *machines);
    for (size_t index = 0; index < count; index++) {
        ioflow_file_initialize(&machines[index].file);
        ioflow_handle *handle = open_handle(vm_name(name, index), "disk.vhdx", &machines[index].file);
        for (size_t slot = 0; slot < DEPTH; slot++) {
            machines[index].requests[slot] = (ioflow_request){handle, IOFLOW_READ, 8 * KB};
        }
    }
}

static void serve_backlog(void) {
    rig.now_ns += SECOND / DEVICE_IOPS;
    ioflow_complete(rig.device, below, below->length, rig.now_ns);
    if (!ioflow_submit(rig.device, below, rig.now_ns)) {
        below = ioflow_next(rig.device, rig.now_ns);
    }
    if (below == NULL) {
        errx(1, "the backlog ran dry");
    }
}

static void measure_backlogged(void) {
    start_machines();
    for (size_t slot = 0; slot < count * DEPTH; slot++) {
        ioflow_request *request = &machines[slot / DEPTH].requests[slot % DEPTH];
        below = ioflow_submit(rig.device, request, rig.now_ns) ? request : below;
    }
    report(time_ns(serve_backlog, REQUESTS));
}

static void pass_request(void) {
    turn = turn + 1 < count ? turn + 1 : 0;
    ioflow_request *request = machines[turn].requests;
    if (!ioflow_submit(rig.device, request, rig.now_ns)) {
        errx(1, "a request had to wait");
    }
    rig.now_ns += SECOND / DEVICE_IOPS;
    ioflow_complete(rig.device, request, request->length, rig.now_ns);
}

static void make_names(size_t index) {
    vm_name(vm_text, index);
    (void)snprintf(path_text, sizeof path_text, "tenant%zu/disk%zu.vhdx", index, index);
}

static void name_any(void) {
    make_names(rig_random(count));
}

/* Rules name a VM, a folder or a disk, in turn. Opens are spread over all that they name, whose flows exist. */
static void open_and_close(size_t index) {
    make_names(index);
    ioflow_handle_close(open_handle(vm_text, path_text, &machines->file), rig.now_ns);
}

static void open_any(void) {
    open_and_close(rig_random(count));
}

static void measure_opens(void) {
    for (size_t index = 0; index < count; index++) {
        char name[NAME_BYTES];
        rule_call rule = {.id = index + 1, .rank = index, .queue = index + 1};
        if (index % 3 == 0) {
            rule.vm = vm_name(name, index);
        } else {
            (void)snprintf(name, sizeof name, index % 3 == 1 ? "tenant%zu/**" : "**/disk%zu.vhdx", index);
            rule.file = name;
        }
        if (index % RULES_IN_A_BATCH == 0) {
            begin_batch();
        }
        add_rule(rule);
        if ((index + 1) % RULES_IN_A_BATCH == 0 || index + 1 == count) {
            commit();
        }
    }
    machines = calloc(1, sizeof *machines);
    ioflow_file_initialize(&machines->file);
    for (size_t index = 0; index < count; index++) {
        open_and_close(index);
    }
    double naming_ns = time_ns(name_any, OPENS);
    report(time_ns(open_any, OPENS) - naming_ns);
}

int main(int argument_count, char **arguments) {
    count = argument_count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    rig_start(MS);
    if (count != 0 && strcmp(arguments[1], "backlogged") == 0) {
        measure_backlogged();
    } else if (count != 0 && strcmp(arguments[1], "unhindered") == 0) {
        start_machines();
        report(time_ns(pass_request, REQUESTS));
    } else if (count != 0 && strcmp(arguments[1], "open") == 0) {
        measure_opens();
    } else {
        errx(2, "usage: core-bench backlogged|unhindered|open COUNT");
    }
    return 0;
}
