/* The simulated Filter Manager as Wine's fltmgr.sys. It starts a machine when the driver registers. */
#include <stdio.h>

#include "frames.h"
#include "imports.h"
#include "machine.h"
#include "manager.h"

static VOID Unload(PDRIVER_OBJECT Driver) {
    SimUnloadFilter();
    host_report("unloaded, with nothing left behind");
}

void SimFilterRegistering(PDRIVER_OBJECT Driver) {
    take_over_imports("ioflow.sys");
    Driver->DriverUnload = Unload;
    (void)SimThread();
    FILE *File = fopen(WINE_PORT_FILE, "w");
    SimRequire(File != NULL, "cannot write " WINE_PORT_FILE);
    (void)fprintf(File, "%d", SimStartMachine(NULL));
    (void)fclose(File);
}
