/*
 * simulated-network DRIVER: prints its TCP port, and runs until it is killed. Besides the commands in network_machine.h
 * it has `load` and `unload`. A connection opens the device that it names, and each message starts with a control code.
 */
#include <stdio.h>
#include <unistd.h>

#include "devices.h"
#include "loader.h"
#include "network_machine.h"

/* A caller that is blocked on its socket cannot cancel, so a request is cancelled for it after this long. */
#define LONGEST_REQUEST_NS (100 * SIM_MILLISECOND_NS)

static const char *DriverPath;

static bool Run(char *Line, char *Answer, size_t Capacity) {
    if (strcmp(Line, "unload") == 0) {
        SimUnloadDriver();
        return true;
    }
    return strcmp(Line, "load") == 0 ? NT_SUCCESS(SimLoadDriver(DriverPath))
                                     : SimRunNetworkCommand(Line, Answer, Capacity);
}

static NTSTATUS Open(const char *Path, ULONG Length, void **File) {
    return SimOpenDevice(Path, (PFILE_OBJECT *)File);
}

static NTSTATUS Control(void *File, char *Input, ULONG Length, char *Output, ULONG Capacity, PULONG Returned) {
    ULONG Code = 0;
    SimRequire(Length >= sizeof Code, "a message has no control code");
    memcpy(&Code, Input, sizeof Code);
    SIM_IRP *Irp = SimPrepareControl(File, Code, Input + sizeof Code, Length - (ULONG)sizeof Code, Capacity);
    SimStartControl(Irp);
    if (!SimEventually(SimControlHasEnded, Irp, LONGEST_REQUEST_NS)) {
        SimCancelControl(Irp);
    }
    return SimEndControl(Irp, Output, Returned);
}

static void Close(void *File) {
    SimCloseDevice(File);
}

int main(int Count, char **Arguments) {
    if (Count != 2) {
        host_report("usage: simulated-network DRIVER");
        return 2;
    }
    static const SIM_SERVICE Service = {Run, Open, Control, Close};
    DriverPath = Arguments[1];
    SimAddNetwork();
    (void)dprintf(STDOUT_FILENO, "%d\n", SimServe(&Service));
    for (;;) {
        pause();
    }
}
