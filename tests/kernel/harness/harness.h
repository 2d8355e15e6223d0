/* What the tests of both drivers share. Each test has a process of its own, and builds messages with the core's rig. */
#pragma once

#include "loader.h"
#include "rig.h"

#define PATIENCE_NS (30 * SIM_SECOND_NS)

/* planted_bugs.cmake plants each bug, and names the test that must catch it and what it must say. */
typedef struct PLANTED_BUG {
    const char *Name;
    const char *Test;
    const char *Finding;
} PLANTED_BUG;

/* The build defines these two for each driver. The last bug has no name. */
extern const char DriverName[];
extern const PLANTED_BUG PlantedBugs[];

extern const char *DriverPath;

/* Each driver's bench defines these. The first stops the clock; the second unloads, which checks for leaks. */
void StartBench(void);
void StopBench(void);

/* How many devices the stage has. The rig's messages then go to the one of this share. */
uint32_t ChooseDevice(const char *Share);

/* Runs a routine on a thread of its own, and waits for that to end. */
typedef struct TASK TASK;
TASK *StartTask(void (*Routine)(void *), void *Context);
void AwaitTask(TASK *Task);

void AwaitFlag(atomic_bool *Flag);

/* The chosen device's count. */
uint64_t Bypassed(ioflow_bypass Reason);

/* IOFLOW_SEEDS, if that is set. */
unsigned long SeedCount(unsigned long Usual);
