/* File objects from create to close, and what a driver can ask about them and about their creates. */
#include <stdio.h>
#include <stdlib.h>

#include "manager.h"

enum { SmbProvider = 7, OtherProvider = 3 };

/* The extra create parameter of one create. */
typedef struct ECP_LIST {
    SRV_OPEN_ECP_CONTEXT Server;
    _Alignas(8) UCHAR SocketAddress[28];
    SIM_OPEN Open;
} ECP_LIST;

static char *Copy(const char *Text) {
    return memcpy(SimAllocate(strlen(Text) + 1), Text, strlen(Text) + 1);
}

static void DeleteFile(void *Context) {
    SIM_FILE *File = Context;
    SimDeleteFileContext(File);
    host_enter(&File->Volume->Monitor);
    (VOID) RemoveEntryList(&File->InVolume);
    host_leave(&File->Volume->Monitor);
    free(File->Path);
    free(File->OpenedPath);
    free(File);
}

void SimDereferenceFile(SIM_FILE *File) {
    bool Last = --File->References == 0;
    if (Last && SimThread()->Irql != PASSIVE_LEVEL) {
        SimDefer(DeleteFile, File);
    } else if (Last) {
        DeleteFile(File);
    }
}

static bool IsFile(PVOID Object) {
    return ((PEPROCESS)Object)->Id == 0;
}

LONG_PTR ObfReferenceObject(PVOID Object) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimCount(SimObjectReference, 1);
    return IsFile(Object) ? ++((SIM_FILE *)Object)->References : 1;
}

LONG_PTR ObfDereferenceObject(PVOID Object) {
    SIM_AT_MOST(DISPATCH_LEVEL);
    SimCount(SimObjectReference, -1);
    if (IsFile(Object)) {
        SimDereferenceFile(Object);
    }
    return 0;
}

SIM_FILE *SimOpen(SIM_OPEN Open) {
    SIM_FILE *File = SimAllocate(sizeof *File);
    PEPROCESS Process = Open.Process != NULL ? Open.Process : &SimSystem;
    *File = (SIM_FILE){.Volume = Open.Volume,
                       .Path = Copy(Open.Path),
                       .OpenedPath = Copy(Open.ShortPath != NULL ? Open.ShortPath : Open.Path),
                       .Opener = Open.Impersonating != NULL ? Open.Impersonating : Process,
                       .NotSmb = Open.NotSmb,
                       .WriteOnly = Open.WriteOnly,
                       .BreakingOplock = Open.BreaksOplock,
                       .References = 1};
    host_enter(&Open.Volume->Monitor);
    InsertTailList(&Open.Volume->Files, &File->InVolume);
    host_leave(&Open.Volume->Monitor);

    ECP_LIST Ecps = {.SocketAddress = {Open.Ipv6 ? 23 : 2}, .Open = Open};
    if (Open.Address != NULL) {
        memcpy(Ecps.SocketAddress + (Open.Ipv6 ? 8 : 4), Open.Address, Open.Ipv6 ? 16 : 4);
        Ecps.Server.SocketAddress = Ecps.SocketAddress;
    }
    ACCESS_STATE Access = {.SubjectSecurityContext = {.ClientToken = Open.Impersonating, .PrimaryToken = Process}};
    ACCESS_MASK ToData = FILE_WRITE_DATA | (Open.WriteOnly ? 0 : FILE_READ_DATA);
    IO_SECURITY_CONTEXT Security = {NULL, &Access, Open.AttributesOnly ? FILE_READ_ATTRIBUTES : ToData, 0};
    SIM_IO *Io = SimPrepare(File, (SIM_REQUEST){IRP_MJ_CREATE, .Synchronous = true});
    Io->Process = Process;
    Io->Ecps = &Ecps;
    Io->Driver.Iopb.Parameters = (FLT_PARAMETERS){.Create = {&Security, 0}};
    SimStart(Io);
    bool Opened = NT_SUCCESS(SimAwait(Io));
    SimRequire(Opened || !Io->WentDown || File->CleanedUp || File->Volume->Type == FLT_FSTYPE_MUP,
               "a create is failed, but its file is left open");
    if (Open.Status != NULL) {
        *Open.Status = Io->Result.Status;
    }
    SimRelease(Io);
    File->Remote = Open.Ecp == SimSrvOpen || Open.Ecp == SimSrvOpenWithoutEcp;
    if (!Opened) {
        SimDereferenceFile(File);
    }
    return Opened ? File : NULL;
}

void SimClose(SIM_FILE *File) {
    (VOID) SimCall(File, (SIM_REQUEST){.Major = IRP_MJ_CLEANUP});
    SimDereferenceFile(File);
}

BOOLEAN IoIsFileOriginRemote(PFILE_OBJECT File) {
    return ((SIM_FILE *)File)->Remote;
}

NTSTATUS FltGetEcpListFromCallbackData(PFLT_FILTER Filter, PFLT_CALLBACK_DATA Data, PECP_LIST *List) {
    SIM_AT_MOST(APC_LEVEL);
    PECP_LIST Ecps = SimIoOf(Data, __func__)->Ecps;
    *List = Ecps != NULL && Ecps->Open.Ecp > SimSrvOpenWithoutEcp ? Ecps : NULL;
    return Ecps != NULL ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER;
}

NTSTATUS FltFindExtraCreateParameter(PFLT_FILTER Filter, PECP_LIST List, const GUID *Type, PVOID *Ecp, ULONG *Size) {
    SIM_AT_MOST(APC_LEVEL);
    bool Found = Type->Data1 == (List->Open.Ecp == SimCsvDownLevelOpen ? 0x4248be44 : 0xbebfaebc);
    *Ecp = Found ? &List->Server : NULL;
    *Size = Found ? sizeof List->Server : 0;
    return Found ? STATUS_SUCCESS : STATUS_NOT_FOUND;
}

BOOLEAN FltIsEcpFromUserMode(PFLT_FILTER Filter, PVOID Ecp) {
    SIM_AT_MOST(APC_LEVEL);
    return CONTAINING_RECORD(Ecp, ECP_LIST, Server)->Open.Ecp == SimSrvOpenFromUserMode;
}

NTSTATUS FltGetFileNameInformationUnsafe(PFILE_OBJECT File, PFLT_INSTANCE Instance, FLT_FILE_NAME_OPTIONS Options,
                                         PFLT_FILE_NAME_INFORMATION *Information) {
    SIM_AT_MOST(APC_LEVEL);
    const SIM_FILE *Own = (SIM_FILE *)File;
    bool Normalized = (Options & 0xff) == FLT_FILE_NAME_NORMALIZED;
    SimRequire(SimThread()->TopLevelIrp == NULL && !KeAreAllApcsDisabled() && Instance->Volume == Own->Volume,
               "a name is queried where that can deadlock");
    SimRequire(!Normalized || Own->Volume->Type != FLT_FSTYPE_MUP, "a name is normalized over the network");
    while (Own->StallsNameQueries) {
        ((SIM_FILE *)Own)->NameWasQueried = true;
        host_sleep(SIM_MILLISECOND_NS);
    }
    if (Own->CleanedUp || SimInjectsFault()) {
        return STATUS_FLT_INVALID_NAME_REQUEST;
    }
    char Name[0x8000];
    (void)snprintf(Name, sizeof Name, "%s%s", Own->Volume->Name, Normalized ? Own->Path : Own->OpenedPath);
    *Information = SimAllocate(sizeof **Information);
    (*Information)->Name = SimUnicode(Name);
    (*Information)->Volume.MaximumLength = (USHORT)(strlen(Own->Volume->Name) * sizeof(WCHAR));
    SimCount(SimNameInformation, 1);
    return STATUS_SUCCESS;
}

NTSTATUS FltGetFileNameInformation(PFLT_CALLBACK_DATA Data, FLT_FILE_NAME_OPTIONS Options,
                                   PFLT_FILE_NAME_INFORMATION *Information) {
    SIM_IO *Io = SimIoOf(Data, __func__);
    SimRequire(Io->Request.Major == IRP_MJ_CREATE, "a name is queried on the IO path");
    return FltGetFileNameInformationUnsafe(&Io->File->Object, Io->Instance, Options, Information);
}

NTSTATUS FltParseFileNameInformation(PFLT_FILE_NAME_INFORMATION Information) {
    SIM_AT_MOST(APC_LEVEL);
    Information->Volume.Length = Information->Volume.MaximumLength;
    return SimInjectsFault() ? STATUS_INVALID_PARAMETER : STATUS_SUCCESS;
}

VOID FltReleaseFileNameInformation(PFLT_FILE_NAME_INFORMATION Information) {
    SIM_AT_MOST(APC_LEVEL);
    SimCount(SimNameInformation, -1);
    free(Information->Name.Buffer);
    free(Information);
}

NTSTATUS FltGetVolumeName(PFLT_VOLUME Volume, PUNICODE_STRING Name, PULONG Needed) {
    SIM_AT_MOST(APC_LEVEL);
    UNICODE_STRING Own = SimUnicode(Volume->Name);
    bool Fits = Own.Length <= Name->MaximumLength && !SimInjectsFault();
    Name->Length = Fits ? Own.Length : 0;
    memcpy(Name->Buffer, Own.Buffer, Name->Length);
    free(Own.Buffer);
    return Fits ? STATUS_SUCCESS : STATUS_BUFFER_TOO_SMALL;
}

NTSTATUS FsRtlMupGetProviderIdFromName(const UNICODE_STRING *Name, ULONG32 *Id) {
    SIM_AT_MOST(APC_LEVEL);
    *Id = SmbProvider;
    return SimUnicodeIs(Name, "\\Device\\LanmanRedirector") ? STATUS_SUCCESS : STATUS_OBJECT_NAME_NOT_FOUND;
}

NTSTATUS FsRtlMupGetProviderInfoFromFileObject(PFILE_OBJECT File, ULONG Level, PVOID Buffer, PULONG Size) {
    SIM_AT_MOST(APC_LEVEL);
    SimRequire(Level == 1 && *Size >= sizeof(ULONG32) && File->FsContext != NULL, "a bad query for a file's provider");
    *(ULONG32 *)Buffer = ((SIM_FILE *)File)->NotSmb ? OtherProvider : SmbProvider;
    return SimInjectsFault() ? STATUS_INVALID_PARAMETER : STATUS_SUCCESS;
}
