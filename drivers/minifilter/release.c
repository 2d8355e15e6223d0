#include "release.h"

#include "device.h"
#include "queue.h"

static struct {
    KSPIN_LOCK Lock; /* Taken inside a device's. */
    LIST_ENTRY Devices;
    /* One count for each device in the list. A count with none tells a thread to end. */
    KSEMAPHORE Work;
    HANDLE Threads[IOF_RELEASE_THREADS];
    ULONG ThreadCount;
} IofRelease;

_Use_decl_annotations_
VOID IofReleaseCall(IOF_DEVICE *Device) {
    InterlockedIncrement(&Device->References);
    KIRQL Irql;
    KeAcquireSpinLock(&IofRelease.Lock, &Irql);
    InsertTailList(&IofRelease.Devices, &Device->InReleaseList);
    KeReleaseSpinLock(&IofRelease.Lock, Irql);
    (VOID) KeReleaseSemaphore(&IofRelease.Work, IO_NO_INCREMENT, 1, FALSE);
}

_IRQL_requires_(PASSIVE_LEVEL)
static IOF_DEVICE *IofAwaitDevice(VOID) {
    (VOID) KeWaitForSingleObject(&IofRelease.Work, Executive, KernelMode, FALSE, NULL);
    KIRQL Irql;
    KeAcquireSpinLock(&IofRelease.Lock, &Irql);
    PLIST_ENTRY Link = IsListEmpty(&IofRelease.Devices) ? NULL : RemoveHeadList(&IofRelease.Devices);
    KeReleaseSpinLock(&IofRelease.Lock, Irql);
    return Link != NULL ? CONTAINING_RECORD(Link, IOF_DEVICE, InReleaseList) : NULL;
}

static KSTART_ROUTINE IofReleaseThread;

_Use_decl_annotations_
static VOID IofReleaseThread(PVOID Context) {
    UNREFERENCED_PARAMETER(Context);
    /* The core counts a ready request as in flight, so any wait for a processor here is lost to the device. */
    (VOID) KeSetPriorityThread(KeGetCurrentThread(), LOW_REALTIME_PRIORITY);
    IOF_DEVICE *Device = NULL;
    while ((Device = IofAwaitDevice()) != NULL) {
        IofQueueServe(Device);
        IofDeviceDereference(Device);
    }
    (VOID) PsTerminateSystemThread(STATUS_SUCCESS);
}

_Use_decl_annotations_
NTSTATUS IofReleaseStart(VOID) {
    KeInitializeSpinLock(&IofRelease.Lock);
    InitializeListHead(&IofRelease.Devices);
    KeInitializeSemaphore(&IofRelease.Work, 0, MAXLONG);
    OBJECT_ATTRIBUTES Attributes;
    InitializeObjectAttributes(&Attributes, NULL, OBJ_KERNEL_HANDLE, NULL, NULL);
    for (; IofRelease.ThreadCount < IOF_RELEASE_THREADS; IofRelease.ThreadCount++) {
        NTSTATUS Status = PsCreateSystemThread(&IofRelease.Threads[IofRelease.ThreadCount], SYNCHRONIZE, &Attributes,
                                               NULL, NULL, IofReleaseThread, NULL);
        if (!NT_SUCCESS(Status)) {
            return Status;
        }
    }
    return STATUS_SUCCESS;
}

_Use_decl_annotations_
VOID IofReleaseStop(VOID) {
    if (IofRelease.ThreadCount != 0) {
        (VOID) KeReleaseSemaphore(&IofRelease.Work, IO_NO_INCREMENT, (LONG)IofRelease.ThreadCount, FALSE);
    }
    for (ULONG Index = 0; Index < IofRelease.ThreadCount; Index++) {
        (VOID) ZwWaitForSingleObject(IofRelease.Threads[Index], FALSE, NULL);
        (VOID) ZwClose(IofRelease.Threads[Index]);
    }
}
