/*
 * simulated-machine DRIVER ROLES: prints its TCP port, and runs until it is killed. Besides the commands in
 * machine.h it has `load` and `unload`.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "loader.h"
#include "machine.h"

static const char *DriverPath;

static bool LoadOrUnload(const char *Command) {
    if (strcmp(Command, "unload") == 0) {
        SimUnloadDriver();
        return true;
    }
    return strcmp(Command, "load") == 0 && NT_SUCCESS(SimLoadDriver(DriverPath));
}

int main(int Count, char **Arguments) {
    if (Count != 3) {
        host_report("usage: simulated-machine DRIVER ROLES");
        return 2;
    }
    DriverPath = Arguments[1];
    SimSetParameter("Roles", REG_DWORD, (ULONG)strtoul(Arguments[2], NULL, 10));
    (void)dprintf(STDOUT_FILENO, "%d\n", SimStartMachine(LoadOrUnload));
    for (;;) {
        pause();
    }
}
