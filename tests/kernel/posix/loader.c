#include "loader.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

#include "exceptions.h"
#include "manager.h"

static void *Library;
static DRIVER_OBJECT Loaded;
static struct sigaction EarlierHandler;
static _Thread_local sigjmp_buf Guard;
static _Thread_local volatile sig_atomic_t Guarded;

sigjmp_buf *SimEnterTry(void) {
    Guarded = true;
    return &Guard;
}

bool SimLeaveTry(void) {
    bool Faulted = !Guarded;
    Guarded = false;
    return Faulted;
}

/* Any other fault happens again, and goes to the sanitizer. */
static void OnFault(int Signal) {
    if (Guarded) {
        Guarded = false;
        siglongjmp(Guard, 1);
    }
    sigaction(SIGSEGV, &EarlierHandler, NULL);
}

void SimFilterRegistering(PDRIVER_OBJECT Driver) {
}

static void Unmap(void) {
    dlclose(Library);
    sigaction(SIGSEGV, &EarlierHandler, NULL);
}

NTSTATUS SimLoadDriver(const char *Path) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = OnFault, .sa_flags = SA_NODEFER}, &EarlierHandler);
    Library = dlopen(Path, RTLD_NOW);
    SimRequire(Library != NULL, "%s", dlerror());
    DRIVER_INITIALIZE *Entry = (DRIVER_INITIALIZE *)dlsym(Library, "DriverEntry");
    Loaded = (DRIVER_OBJECT){0};
    UNICODE_STRING RegistryPath = SimUnicode("\\Registry\\Machine\\System\\CurrentControlSet\\Services\\ioflow");
    SIM_THREAD Before = SimEnterDriver();
    NTSTATUS Status = Entry(&Loaded, &RegistryPath);
    SimLeaveDriver(Before, "DriverEntry");
    free(RegistryPath.Buffer);
    if (!NT_SUCCESS(Status)) {
        SimRequire(SimFilter.Registration == NULL, "the filter is still registered after it failed to load");
        SimCheckForLeaks();
        Unmap();
    }
    return Status;
}

void SimUnloadDriver(void) {
    if (SimFilter.Registration != NULL) {
        SimUnloadFilter();
    } else {
        SIM_THREAD Before = SimEnterDriver();
        Loaded.DriverUnload(&Loaded);
        SimLeaveDriver(Before, "the unload routine");
        SimCheckForLeaks();
    }
    Unmap();
}
