/*
 * kernel-bench DRIVER|none THREADS DEVICES: the minifilter in the simulated kernel, over a file system that does
 * nothing. Each thread is a VM with a floor and a ceiling that does not bind. Prints the requests of all in a second.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define MOST_THREADS 2
#define RUN_NS (500 * MS)
#define REQUESTS_PER_LOOK 256

typedef struct ISSUER {
    _Alignas(128) SIM_FILE *File;
    size_t Index;
    double PerSecond;
} ISSUER;

const char *DriverPath;

static const char *const Shares[MOST_THREADS] = {"\\\\fs1\\first", "\\\\fs1\\second"};
static const char *const Roots[MOST_THREADS] = {"/Device/First/vms", "/Device/Second/vms"};

static NTSTATUS Create(SIM_FILE *File) {
    File->Object.FsContext = File;
    return STATUS_SUCCESS;
}

static void Start(SIM_IO *Io) {
    SimComplete(Io, STATUS_SUCCESS, Io->Request.Length);
}

static void Cleanup(SIM_FILE *File) {
}

static void StartStage(size_t Devices) {
    Load();
    Talk(IOFLOW_ROLE_SERVER);
    begin_message(IOFLOW_DIRECTORY);
    for (size_t Device = 0; Device < Devices; Device++) {
        add_place(Roots[Device], Shares[Device], 0);
    }
    commit();
    for (size_t Device = 0; Device < Devices; Device++) {
        assert_int_equal(ChooseDevice(Shares[Device]), Devices);
        begin_batch();
        for (uint64_t Queue = 1; Queue <= MOST_THREADS; Queue++) {
            add_bucket(Queue, 100000000, 0, 0);
            add_policy(Queue == 1 ? VM1 : VM2, (service_call){.queue = Queue, .floor = 1000, .buckets = {Queue}});
        }
        commit();
    }
}

static void TakeProcessor(size_t Index) {
    cpu_set_t Allowed;
    cpu_set_t Own;
    CPU_ZERO(&Own);
    sched_getaffinity(0, sizeof Allowed, &Allowed);
    for (size_t Processor = 0, Seen = 0; Processor < CPU_SETSIZE; Processor++) {
        if (CPU_ISSET(Processor, &Allowed) && Seen++ == Index) {
            CPU_SET(Processor, &Own);
        }
    }
    sched_setaffinity(0, sizeof Own, &Own);
}

static void Issue(void *Context) {
    ISSUER *Issuer = Context;
    TakeProcessor(Issuer->Index);
    uint64_t StartNs = host_now_ns();
    uint64_t Requests = 0;
    while (Requests % REQUESTS_PER_LOOK != 0 || host_now_ns() - StartNs < RUN_NS) {
        SIM_IO *Io = Begin(Issuer->File, IRP_MJ_READ);
        if (!Io->Completed) {
            errx(1, "a request had to wait");
        }
        SimRelease(Io);
        Requests++;
    }
    Issuer->PerSecond = (double)Requests * 1e9 / (double)(host_now_ns() - StartNs);
}

int main(int Count, char **Arguments) {
    size_t Threads = Count == 4 ? strtoul(Arguments[2], NULL, 10) : 0;
    size_t Devices = Count == 4 ? strtoul(Arguments[3], NULL, 10) : 0;
    if (Devices == 0 || Devices > Threads || Threads > MOST_THREADS) {
        errx(2, "usage: kernel-bench DRIVER|none THREADS DEVICES, with 1 or 2 of each");
    }
    static const SIM_FILE_SYSTEM Nothing = {Create, Start, Cleanup};
    static struct {
        _Alignas(128) FLT_VOLUME Volume;
    } Volumes[MOST_THREADS] = {{{"\\Device\\First", FLT_FSTYPE_NTFS, &Nothing}},
                               {{"\\Device\\Second", FLT_FSTYPE_NTFS, &Nothing}}};
    static ISSUER Issuers[MOST_THREADS];
    TalkThroughPorts();
    for (size_t Device = 0; Device < Devices; Device++) {
        SimMount(&Volumes[Device].Volume);
    }
    DriverPath = strcmp(Arguments[1], "none") != 0 ? Arguments[1] : NULL;
    if (DriverPath != NULL) {
        StartStage(Devices);
    }
    TASK *Tasks[MOST_THREADS];
    for (size_t Index = 0; Index < Threads; Index++) {
        const char *Path = Index == 0 ? "\\vms\\one.vhdx" : "\\vms\\two.vhdx";
        Issuers[Index] = (ISSUER){OpenAs(Index == 0 ? &Vm1 : &Vm2, &Volumes[Index % Devices].Volume, Path), Index};
    }
    for (size_t Index = 0; Index < Threads; Index++) {
        Tasks[Index] = StartTask(Issue, &Issuers[Index]);
    }
    double PerSecond = 0;
    for (size_t Index = 0; Index < Threads; Index++) {
        AwaitTask(Tasks[Index]);
        PerSecond += Issuers[Index].PerSecond;
    }
    if (DriverPath != NULL && report_of(Threads == 1 ? VM1 : VM2).released == 0) {
        errx(1, "the requests went around the stage");
    }
    printf("%f\n", PerSecond);
    return 0;
}
