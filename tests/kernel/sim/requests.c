/* A request's way through the filter and back. */
#include <stdlib.h>

#include "manager.h"
#include "poison.h"

static host_monitor Completions;
static atomic_long Awaiting;

static const FLT_OPERATION_REGISTRATION *CallbacksOf(const SIM_IO *Io) {
    const FLT_OPERATION_REGISTRATION *Entry = SimFilter.Registration->OperationRegistration;
    while (Entry->MajorFunction != IRP_MJ_OPERATION_END && Entry->MajorFunction != Io->Request.Major) {
        Entry++;
    }
    return Entry;
}

SIM_IO *SimPrepare(SIM_FILE *File, SIM_REQUEST Request) {
    SIM_IO *Io = SimAllocate(sizeof *Io);
    *Io = (SIM_IO){.Request = Request, .File = File, .Process = SimCurrentProcess(), .References = 2};
    File->References++;
    Io->Driver.Data.Flags = Request.FastIo ? FLTFL_CALLBACK_DATA_FAST_IO_OPERATION : FLTFL_CALLBACK_DATA_IRP_OPERATION;
    FLT_IO_PARAMETER_BLOCK *Iopb = Io->Driver.Data.Iopb = &Io->Driver.Iopb;
    *Iopb = (FLT_IO_PARAMETER_BLOCK){Request.IrpFlags, Request.Major, Request.Minor, .TargetFileObject = &File->Object};
    if (Request.Major == IRP_MJ_FILE_SYSTEM_CONTROL || Request.Major == IRP_MJ_DEVICE_CONTROL) {
        Iopb->Parameters.FileSystemControl.Buffered.FsControlCode = Request.Code;
        Iopb->Parameters.FileSystemControl.Buffered.InputBufferLength = Request.Length;
        Iopb->Parameters.FileSystemControl.Buffered.SystemBuffer = Request.Buffer;
    } else {
        Iopb->Parameters.Read.Length = Request.Length;
        Iopb->Parameters.Read.ByteOffset.QuadPart = (LONGLONG)Request.Offset;
        Iopb->Parameters.Read.ReadBuffer = Request.UserBuffer ? Request.Buffer : NULL;
        Io->Pages = (MDL){.StartVa = Request.Buffer, .ByteCount = Request.Length};
        Iopb->Parameters.Read.MdlAddress = Request.UserBuffer || FlagOn(Request.Minor, IRP_MN_MDL) ? NULL : &Io->Pages;
    }
    return Io;
}

void SimRelease(SIM_IO *Io) {
    if (--Io->References == 0) {
        free(Io);
    }
}

SIM_IO *SimIoOf(PFLT_CALLBACK_DATA Data, const char *Routine) {
    SIM_IO *Io = (SIM_IO *)Data;
    SimRequire(!Io->Completed, "use after completion, in %s", Routine);
    return Io;
}

static void Finish(SIM_IO *Io) {
    Io->Result = Io->Driver.Data.IoStatus;
    SIM_POISON(&Io->Driver);
    SimDereferenceFile(Io->File);
    SimRequire(!atomic_exchange(&Io->Completed, true), "double completion");
    if (Awaiting != 0) {
        host_enter(&Completions);
        host_wake_all(&Completions);
        host_leave(&Completions);
    }
    if (Io->Request.Done != NULL) {
        Io->Request.Done(Io);
    }
    SimRelease(Io);
}

static void EndCallback(PFLT_INSTANCE Instance) {
    PFLT_VOLUME Volume = Instance->Volume;
    host_enter(&Volume->Monitor);
    Instance->Callbacks--;
    host_leave(&Volume->Monitor);
}

/* The caller is in the volume's monitor. */
static void ClaimPost(SIM_IO *Io) {
    (VOID) RemoveEntryList(&Io->AwaitingPost);
    Io->WantsPost = false;
    Io->Instance->Callbacks++;
}

static void CallPost(SIM_IO *Io, PFLT_CALLBACK_DATA Data, FLT_POST_OPERATION_FLAGS Flags) {
    FLT_RELATED_OBJECTS Objects = SimRelatedObjects(Io->Instance, Io->File);
    SIM_THREAD Before = SimEnterDriver();
    FLT_POSTOP_CALLBACK_STATUS Status = CallbacksOf(Io)->PostOperation(Data, &Objects, Io->CompletionContext, Flags);
    SimLeaveDriver(Before, "a post-operation callback");
    SimRequire(Status == FLT_POSTOP_FINISHED_PROCESSING, "pending a completion is not simulated");
    EndCallback(Io->Instance);
}

bool SimDrainOne(PFLT_INSTANCE Instance) {
    host_enter(&Instance->Volume->Monitor);
    SIM_IO *Io = NULL;
    for (PLIST_ENTRY Link = Instance->AwaitingPost.Flink; Io == NULL && Link != &Instance->AwaitingPost;
         Link = Link->Flink) {
        Io = CONTAINING_RECORD(Link, SIM_IO, AwaitingPost);
        Io = Io->Swapped ? NULL : Io;
    }
    if (Io != NULL) {
        ClaimPost(Io);
        Io->References++;
    }
    host_leave(&Instance->Volume->Monitor);
    if (Io != NULL) {
        /* The driver gets a copy, whose result is meaningless. */
        FLT_IO_PARAMETER_BLOCK Iopb = {.MajorFunction = Io->Request.Major};
        FLT_CALLBACK_DATA Copy = {.Iopb = &Iopb, .IoStatus = {STATUS_SUCCESS, 0xdddddddd}};
        CallPost(Io, &Copy, FLTFL_POST_OPERATION_DRAINING);
        SimRelease(Io);
    }
    return Io != NULL;
}

void SimComplete(SIM_IO *Io, NTSTATUS Status, ULONG Transferred) {
    PFLT_VOLUME Volume = Io->File->Volume;
    Io->Driver.Data.IoStatus = (IO_STATUS_BLOCK){Status, Transferred};
    if (Io->Swapped) {
        IoFreeMdl(Io->Driver.Iopb.Parameters.Write.MdlAddress);
    }
    host_enter(&Volume->Monitor);
    bool Posts = Io->WantsPost;
    if (Posts) {
        ClaimPost(Io);
    }
    host_leave(&Volume->Monitor);
    if (Posts) {
        CallPost(Io, &Io->Driver.Data, 0);
    }
    Finish(Io);
}

void *SimBufferOf(const SIM_IO *Io) {
    SimRequire(!Io->Request.UserBuffer || Io->Issuer == SimThread() ||
                   Io->Driver.Iopb.Parameters.Read.MdlAddress != NULL,
               "a user's buffer goes down from another thread without being locked");
    return Io->Swapped ? Io->Driver.Iopb.Parameters.Write.MdlAddress->MappedSystemVa : Io->Request.Buffer;
}

void SimSendDown(SIM_IO *Io) {
    const SIM_FILE_SYSTEM *FileSystem = Io->File->Volume->FileSystem;
    SimRequire(SimThread()->SpinLocks == 0, "a request goes down under a spin lock");
    Io->WentDown = true;
    if (Io->Request.Major == IRP_MJ_CREATE) {
        SimComplete(Io, FileSystem->Create(Io->File), 0);
    } else if (Io->Request.Major == IRP_MJ_CLEANUP) {
        Io->File->CleanedUp = true;
        FileSystem->Cleanup(Io->File);
        SimComplete(Io, STATUS_SUCCESS, 0);
    } else if (Io->File->CleanedUp && !FlagOn(Io->Request.IrpFlags, IRP_PAGING_IO)) {
        SimComplete(Io, STATUS_FILE_CLOSED, 0);
    } else {
        FileSystem->Start(Io);
    }
}

static void LeaveFilter(SIM_IO *Io, FLT_PREOP_CALLBACK_STATUS Status, PVOID Context) {
    PFLT_INSTANCE Instance = Io->Instance;
    PFLT_VOLUME Volume = Instance->Volume;
    bool WantsPost = Status == FLT_PREOP_SUCCESS_WITH_CALLBACK;
    SimRequire(!atomic_exchange(&Io->PastFilter, true), "double completion");
    SimRequire(!Io->Queued, "a request leaves the filter while it is in a queue");
    SimRequire(WantsPost ? CallbacksOf(Io)->PostOperation != NULL : Context == NULL,
               "a completion context goes nowhere");
    SimRequire(Status != FLT_PREOP_DISALLOW_FASTIO || Io->Request.FastIo, "only fast IO can be disallowed");
    SimRequire(Status != FLT_PREOP_COMPLETE || Io->Request.Major != IRP_MJ_CLEANUP, "a cleanup must go down");
    PMDL Mdl = Io->Request.Major == IRP_MJ_WRITE ? Io->Driver.Iopb.Parameters.Write.MdlAddress : NULL;
    Io->Swapped = Mdl != NULL && Mdl != &Io->Pages;
    SimRequire(!Io->Swapped || (WantsPost && FlagOn(Io->Driver.Data.Flags, FLTFL_CALLBACK_DATA_DIRTY) &&
                                Mdl->MappedSystemVa == Io->Driver.Iopb.Parameters.Write.WriteBuffer),
               "a buffer is swapped with no callback to free it, unmarked, or apart from its MDL");
    host_enter(&Volume->Monitor);
    if (WantsPost) {
        Io->WantsPost = true;
        Io->CompletionContext = Context;
        InsertTailList(&Instance->AwaitingPost, &Io->AwaitingPost);
    }
    Instance->Callbacks--;
    host_leave(&Volume->Monitor);
    if (Status == FLT_PREOP_DISALLOW_FASTIO) {
        Io->Driver.Data.IoStatus.Status = STATUS_FLT_DISALLOW_FAST_IO;
    }
    if (Status == FLT_PREOP_COMPLETE || Status == FLT_PREOP_DISALLOW_FASTIO) {
        Finish(Io);
    } else {
        SimSendDown(Io);
    }
}

void SimStart(SIM_IO *Io) {
    PFLT_VOLUME Volume = Io->File->Volume;
    Io->Issuer = SimThread();
    Io->StartedNs = host_now_ns();
    host_enter(&Volume->Monitor);
    PFLT_INSTANCE Instance = Volume->Instance;
    bool Filtered = Instance != NULL && Instance->Active && CallbacksOf(Io)->PreOperation != NULL;
    if (Filtered) {
        /* One for the request, and one for the callback: a request that is pended may complete before that returns. */
        Instance->Callbacks += 2;
    }
    host_leave(&Volume->Monitor);
    if (!Filtered) {
        SimSendDown(Io);
        return;
    }
    Io->References++;
    Io->Instance = Instance;
    FLT_RELATED_OBJECTS Objects = SimRelatedObjects(Instance, Io->File);
    PVOID Context = NULL;
    SIM_THREAD Before = SimEnterDriver();
    FLT_PREOP_CALLBACK_STATUS Status = CallbacksOf(Io)->PreOperation(&Io->Driver.Data, &Objects, &Context);
    SimLeaveDriver(Before, "a pre-operation callback");
    EndCallback(Instance);
    if (Status == FLT_PREOP_PENDING) {
        SimRequire(!Io->Request.FastIo && Context == NULL, "only an IRP can be pended, and with no context");
    } else {
        LeaveFilter(Io, Status, Context);
    }
    SimRelease(Io);
}

VOID FltCompletePendedPreOperation(PFLT_CALLBACK_DATA Data, FLT_PREOP_CALLBACK_STATUS Status, PVOID Context) {
    SIM_AT_MOST(Status == FLT_PREOP_COMPLETE ? DISPATCH_LEVEL : APC_LEVEL);
    SIM_IO *Io = (SIM_IO *)Data;
    SimRequire(!Io->PastFilter, "double completion");
    SimRequire(Status != FLT_PREOP_PENDING && Status != FLT_PREOP_DISALLOW_FASTIO,
               "no status to resume a request with");
    LeaveFilter(Io, Status, Context);
}

NTSTATUS SimAwait(SIM_IO *Io) {
    uint64_t DeadlineNs = host_now_ns() + 60 * SIM_SECOND_NS;
    Awaiting++;
    host_enter(&Completions);
    while (!Io->Completed) {
        SimRequire(host_now_ns() < DeadlineNs, "a request hangs");
        host_wait(&Completions, SIM_SECOND_NS);
    }
    host_leave(&Completions);
    Awaiting--;
    return Io->Result.Status;
}

NTSTATUS SimCall(SIM_FILE *File, SIM_REQUEST Request) {
    Request.Synchronous = true;
    SIM_IO *Io = SimPrepare(File, Request);
    SimStart(Io);
    NTSTATUS Status = SimAwait(Io);
    SimRelease(Io);
    return Status;
}

BOOLEAN FltIsOperationSynchronous(PFLT_CALLBACK_DATA Data) {
    const SIM_IO *Io = SimIoOf(Data, __func__);
    return Io->Request.Synchronous || Io->Request.FastIo;
}

PEPROCESS FltGetRequestorProcess(PFLT_CALLBACK_DATA Data) {
    return SimIoOf(Data, __func__)->Process;
}

ULONG FltGetRequestorProcessId(PFLT_CALLBACK_DATA Data) {
    return SimIoOf(Data, __func__)->Process->Id;
}

NTSTATUS FltLockUserBuffer(PFLT_CALLBACK_DATA Data) {
    SIM_AT_MOST(APC_LEVEL);
    SIM_IO *Io = SimIoOf(Data, __func__);
    SimRequire(Io->Issuer == SimThread() && !FlagOn(Io->Request.Minor, IRP_MN_MDL) && Io->Request.Length != 0,
               "locking a buffer that is not there");
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    Data->Iopb->Parameters.Read.MdlAddress = &Io->Pages;
    return STATUS_SUCCESS;
}

VOID FltSetCallbackDataDirty(PFLT_CALLBACK_DATA Data) {
    SimIoOf(Data, __func__)->Driver.Data.Flags |= FLTFL_CALLBACK_DATA_DIRTY;
}
