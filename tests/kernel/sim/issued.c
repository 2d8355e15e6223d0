/* The requests that the driver issues itself. They start below it. */
#include "manager.h"

static NTSTATUS Issue(PFLT_INSTANCE Instance, PFILE_OBJECT File, SIM_REQUEST Request, PULONG Transferred) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(SimThread()->TopLevelIrp == NULL && SimThread()->CriticalRegions == 0,
               "a request is issued from within another, or under a lock");
    SimRequire(Instance->Volume == ((SIM_FILE *)File)->Volume, "a request is issued on another volume's instance");
    if (Request.Major != IRP_MJ_CLEANUP && SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    SIM_IO *Io = SimPrepare((SIM_FILE *)File, Request);
    SimSendDown(Io);
    NTSTATUS Status = SimAwait(Io);
    if (Transferred != NULL) {
        *Transferred = (ULONG)Io->Result.Information;
    }
    SimRelease(Io);
    return Status;
}

NTSTATUS FltFsControlFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, ULONG Code, PVOID Input, ULONG InputLength,
                          PVOID Output, ULONG OutputLength, PULONG Returned) {
    return Issue(Instance, File,
                 (SIM_REQUEST){IRP_MJ_FILE_SYSTEM_CONTROL, .Code = Code, .Buffer = Input, .Length = InputLength},
                 Returned);
}

/* Any file may be open for noncached IO, on a disk with sectors of 4 KB. */
NTSTATUS FltReadFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, PLARGE_INTEGER Offset, ULONG Length, PVOID Buffer,
                     FLT_IO_OPERATION_FLAGS Flags, PULONG Read, PFLT_COMPLETED_ASYNC_IO_CALLBACK Callback,
                     PVOID Context) {
    SimRequire(Offset->QuadPart % PAGE_SIZE == 0 && Length % PAGE_SIZE == 0, "a read is not of whole sectors");
    SimRequire(FlagOn(Flags, FLTFL_IO_OPERATION_DO_NOT_UPDATE_BYTE_OFFSET), "a read moves its owner's position");
    SimRequire(!((SIM_FILE *)File)->CleanedUp, "a file is read after its cleanup");
    SimRequire(!((SIM_FILE *)File)->BreakingOplock, "a read waits for an oplock that its caller may hold");
    if (((SIM_FILE *)File)->MeetsLock) {
        return STATUS_FILE_LOCK_CONFLICT;
    }
    return Issue(Instance, File,
                 (SIM_REQUEST){IRP_MJ_READ, .Offset = (uint64_t)Offset->QuadPart, .Length = Length, .Buffer = Buffer},
                 Read);
}

NTSTATUS FltQueryInformationFile(PFLT_INSTANCE Instance, PFILE_OBJECT File, PVOID Information, ULONG Length,
                                 FILE_INFORMATION_CLASS Class, PULONG Returned) {
    SimRequire(Class == FileStandardInformation && Length == sizeof(FILE_STANDARD_INFORMATION),
               "this query is not simulated");
    return Issue(Instance, File, (SIM_REQUEST){IRP_MJ_QUERY_INFORMATION, .Length = Length, .Buffer = Information},
                 Returned);
}

VOID FltCancelFileOpen(PFLT_INSTANCE Instance, PFILE_OBJECT File) {
    (VOID) Issue(Instance, File, (SIM_REQUEST){.Major = IRP_MJ_CLEANUP}, NULL);
}
