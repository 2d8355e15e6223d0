/*
 * kernel-tests or ndis-tests FOLDER [PATTERN]: runs a driver in FOLDER, and its copies with planted bugs.
 * Each test runs in a child process, since a bug check ends the process as it would the machine.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define MOST_TESTS 128
#define SECONDS_FOR_A_TEST 240

const char *DriverPath;

static struct CMUnitTest Tests[MOST_TESTS];
static struct CMUnitTest Bodies[MOST_TESTS];
static size_t TestCount;
static const char *Folder;
/* cmocka replaces it while a test runs. */
static struct sigaction SanitizersHandler;

/* Returns the child's exit status, and leaves the end of what it printed in `Output`. */
static int RunInChild(const struct CMUnitTest *Body, const char *Driver, bool Impatient, char *Output,
                      size_t Capacity) {
    FILE *Printed = tmpfile();
    pid_t Child = fork();
    if (Child == 0) {
        char Path[4096];
        (void)snprintf(Path, sizeof Path, "%s/%s.so", Folder, Driver);
        DriverPath = Path;
        dup2(fileno(Printed), STDERR_FILENO);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        setbuf(stdout, NULL);
        sigaction(SIGSEGV, &SanitizersHandler, NULL);
        (void)signal(SIGILL, SIG_DFL);
        alarm(SECONDS_FOR_A_TEST);
        if (Impatient) {
            SimPatienceNs = SIM_SECOND_NS;
        }
        StartBench();
        Body->test_func(NULL);
        StopBench();
        _exit(0);
    }
    int Status = 0;
    waitpid(Child, &Status, 0);
    rewind(Printed);
    Output[fread(Output, 1, Capacity - 1, Printed)] = '\0';
    (void)fclose(Printed);
    return Status;
}

static void RunTest(void **State) {
    char Output[0x4000];
    if (RunInChild(*State, DriverName, false, Output, sizeof Output) != 0 || Output[0] != '\0') {
        (void)fputs(Output, stderr);
        fail();
    }
}

static void CatchPlantedBug(void **State) {
    const PLANTED_BUG *Bug = *State;
    const struct CMUnitTest *Body = Bodies;
    while (Body->name != NULL && strcmp(Body->name, Bug->Test) != 0) {
        Body++;
    }
    assert_non_null(Body->name);
    char Output[0x4000];
    if (RunInChild(Body, Bug->Name, true, Output, sizeof Output) == 0 || strstr(Output, Bug->Finding) == NULL) {
        (void)fputs(Output, stderr);
        fail_msg("the test did not fail with '%s'", Bug->Finding);
    }
}

void add_test(const char *Name, CMUnitTestFunction Test) {
    Bodies[TestCount] = (struct CMUnitTest){Name, Test};
    Tests[TestCount] = (struct CMUnitTest){Name, RunTest, .initial_state = &Bodies[TestCount]};
    TestCount++;
}

int main(int Count, char **Arguments) {
    if (Count < 2) {
        (void)fprintf(stderr, "usage: %s FOLDER [PATTERN]\n", Arguments[0]);
        return 2;
    }
    Folder = Arguments[1];
    sigaction(SIGSEGV, NULL, &SanitizersHandler);
    cmocka_set_test_filter(Arguments[2]);
    for (const PLANTED_BUG *Bug = PlantedBugs; Bug->Name != NULL; Bug++) {
        Tests[TestCount++] = (struct CMUnitTest){Bug->Name, CatchPlantedBug, .initial_state = (void *)Bug};
    }
    return _cmocka_run_group_tests(DriverName, Tests, TestCount, NULL, NULL);
}
