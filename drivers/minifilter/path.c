#include "path.h"

#include "platform.h"

#define IOF_VOLUME_NAME_CHARS 128
#define IOF_NAME_START_CHARS 768
#define IOF_NAME_END_CHARS 256

/* Any user can open many files with names of 64 KB. Of a long one, its start and its last step are kept. */
static UNICODE_STRING IofCutName(_Inout_ PUNICODE_STRING Name) {
    UNICODE_STRING End = {0, 0, Name->Buffer + Name->Length / sizeof(WCHAR)};
    if (Name->Length > (IOF_NAME_START_CHARS + IOF_NAME_END_CHARS) * sizeof(WCHAR)) {
        do {
            End.Buffer--;
            End.Length += sizeof(WCHAR);
        } while (*End.Buffer != L'\\' && End.Length < IOF_NAME_END_CHARS * sizeof(WCHAR));
        Name->Length = IOF_NAME_START_CHARS * sizeof(WCHAR);
    }
    return End;
}

/* With no buffer, it only returns the length. */
_IRQL_requires_(PASSIVE_LEVEL)
static ULONG IofToUtf8(_Out_writes_bytes_to_opt_(Capacity, return ) PCHAR To, _In_ ULONG Capacity,
                       _In_ UNICODE_STRING Text) {
    ULONG Length = 0;
    return Text.Length != 0 && NT_SUCCESS(RtlUnicodeToUTF8N(To, Capacity, &Length, Text.Buffer, Text.Length)) ? Length
                                                                                                              : 0;
}

/* One allocation holds the path and its key. */
_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofPathOfName(_In_ const IOF_STAGE *Stage, _In_ UNICODE_STRING Name, _Out_ ioflow_path *Path) {
    /* A name on MUP has one backslash before its server. */
    ULONG Lead = Stage->Host.role == IOFLOW_ROLE_CLIENT ? 1 : 0;
    UNICODE_STRING End = IofCutName(&Name);
    ULONG Length = IofToUtf8(NULL, 0, Name) + IofToUtf8(NULL, 0, End);
    RtlZeroMemory(Path, sizeof *Path);
    if (Length == 0) {
        return STATUS_SUCCESS;
    }
    PCHAR Bytes = IofAllocate(2 * ((SIZE_T)Lead + Length));
    if (Bytes == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    ULONG StartLength = IofToUtf8(Bytes + Lead, Length, Name);
    (VOID) IofToUtf8(Bytes + Lead + StartLength, Length - StartLength, End);
    const ioflow_text Opened = {Bytes, (SIZE_T)Lead + Length};
    for (SIZE_T Index = 0; Index < Opened.length; Index++) {
        if (Index < Lead || Bytes[Index] == '\\') {
            Bytes[Index] = '/';
        }
    }
    *Path = ioflow_path_of(&Stage->Host, Opened, Bytes + Opened.length);
    return STATUS_SUCCESS;
}

/* Through a mapped drive the server comes after steps such as \;LanmanRedirector\;Z:00000000000003e7. */
static UNICODE_STRING IofFromServerOn(_In_ const FLT_FILE_NAME_INFORMATION *Information) {
    UNICODE_STRING Name = Information->Name;
    ULONG Length = Name.Length / sizeof(WCHAR);
    ULONG Start = Information->Volume.Length / sizeof(WCHAR);
    while (Start + 1 < Length && Name.Buffer[Start + 1] == L';') {
        do {
            Start++;
        } while (Start < Length && Name.Buffer[Start] != L'\\');
    }
    Name.Buffer += Start;
    Name.Length = (USHORT)((Length - Start) * sizeof(WCHAR));
    return Name;
}

_IRQL_requires_(PASSIVE_LEVEL)
static NTSTATUS IofQueryName(_In_ const IOF_VOLUME *Volume, _In_opt_ PFLT_CALLBACK_DATA Data, _In_ PFILE_OBJECT File,
                             _In_ FLT_FILE_NAME_OPTIONS Format, _Outptr_ PFLT_FILE_NAME_INFORMATION *Information) {
    FLT_FILE_NAME_OPTIONS Options = Format | FLT_FILE_NAME_QUERY_DEFAULT;
    return Data != NULL ? FltGetFileNameInformation(Data, Options, Information)
                        : FltGetFileNameInformationUnsafe(File, Volume->Instance, Options, Information);
}

_Use_decl_annotations_
NTSTATUS IofPathOfFile(const IOF_VOLUME *Volume, PFLT_CALLBACK_DATA Data, PFILE_OBJECT File, ioflow_path *Path) {
    BOOLEAN OnMup = Volume->Stage->Host.role == IOFLOW_ROLE_CLIENT;
    PFLT_FILE_NAME_INFORMATION Information = NULL;
    RtlZeroMemory(Path, sizeof *Path);
    /* Normalizing undoes short names. It would cost round trips over SMB, and opens of its own before a create. */
    NTSTATUS Status = OnMup || File->FsContext == NULL
                          ? STATUS_NOT_SUPPORTED
                          : IofQueryName(Volume, Data, File, FLT_FILE_NAME_NORMALIZED, &Information);
    if (!NT_SUCCESS(Status)) {
        Status = IofQueryName(Volume, Data, File, FLT_FILE_NAME_OPENED, &Information);
    }
    if (!NT_SUCCESS(Status)) {
        return Status;
    }
    Status = OnMup ? FltParseFileNameInformation(Information) : STATUS_SUCCESS;
    if (NT_SUCCESS(Status)) {
        Status = IofPathOfName(Volume->Stage, OnMup ? IofFromServerOn(Information) : Information->Name, Path);
    }
    FltReleaseFileNameInformation(Information);
    return Status;
}

_Use_decl_annotations_
NTSTATUS IofPathOfVolume(const IOF_STAGE *Stage, PFLT_VOLUME Volume, ioflow_path *Path) {
    WCHAR Buffer[IOF_VOLUME_NAME_CHARS];
    UNICODE_STRING Name = {0, sizeof Buffer, Buffer};
    RtlZeroMemory(Path, sizeof *Path);
    NTSTATUS Status = FltGetVolumeName(Volume, &Name, NULL);
    if (NT_SUCCESS(Status) && Name.Length == 0) {
        Status = STATUS_FLT_DO_NOT_ATTACH;
    }
    return NT_SUCCESS(Status) ? IofPathOfName(Stage, Name, Path) : Status;
}

_Use_decl_annotations_
VOID IofPathFree(ioflow_path *Path) {
    IofFree((PVOID)Path->opened.bytes);
    RtlZeroMemory(Path, sizeof *Path);
}

_Use_decl_annotations_
NTSTATUS IofIsOnSmb(PFILE_OBJECT File, PBOOLEAN IsOnSmb) {
    UNICODE_STRING Redirector;
    RtlInitUnicodeString(&Redirector, L"\\Device\\LanmanRedirector");
    FSRTL_MUP_PROVIDER_INFO_LEVEL_1 Provider = {0};
    ULONG Size = sizeof Provider;
    ULONG32 SmbId = 0;
    NTSTATUS Status = FsRtlMupGetProviderInfoFromFileObject(File, 1, &Provider, &Size);
    if (NT_SUCCESS(Status)) {
        Status = FsRtlMupGetProviderIdFromName(&Redirector, &SmbId);
    }
    *IsOnSmb = NT_SUCCESS(Status) && Provider.ProviderId == SmbId;
    /* No such file, as for MUP's own device; or no SMB client on this machine. */
    return Status == STATUS_OBJECT_NAME_NOT_FOUND ? STATUS_SUCCESS : Status;
}
