#include "workload.h"

#define MOST_TESTS 128

static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;

static int set_up(void **state) {
    rig_start(100000);
    device_ns_per_8_kb = 100000;
    return 0;
}

static int tear_down(void **state) {
    stop_workloads();
    rig_stop();
    return 0;
}

void add_test(const char *name, CMUnitTestFunction test) {
    tests[test_count++] = (struct CMUnitTest){name, test, set_up, tear_down, NULL};
}

int main(void) {
    return _cmocka_run_group_tests("core", tests, test_count, NULL, NULL);
}
