#include "contents.h"

_Use_decl_annotations_
LONGLONG IofSizeOfFile(const IOF_HANDLE *Handle, PFILE_OBJECT File) {
    FILE_STANDARD_INFORMATION Standard;
    NTSTATUS Status = FltQueryInformationFile(Handle->Volume->Instance, File, &Standard, sizeof Standard,
                                              FileStandardInformation, NULL);
    return !NT_SUCCESS(Status) ? -1 : Standard.Directory ? 0 : Standard.EndOfFile.QuadPart;
}

_Use_decl_annotations_
NTSTATUS IofReadPages(const IOF_HANDLE *Handle, PFILE_OBJECT File, ULONG64 Offset, PUCHAR Buffer, ULONG Length,
                      PULONG Read) {
    LARGE_INTEGER At;
    At.QuadPart = (LONGLONG)Offset;
    NTSTATUS Status = FlagOn(File->Flags, FO_CLEANUP_COMPLETE)
                          ? STATUS_FILE_CLOSED
                          : FltReadFile(Handle->Volume->Instance, File, &At, Length, Buffer,
                                        FLTFL_IO_OPERATION_DO_NOT_UPDATE_BYTE_OFFSET, Read, NULL, NULL);
    if (!NT_SUCCESS(Status)) {
        *Read = 0;
    }
    return Status == STATUS_END_OF_FILE ? STATUS_SUCCESS : Status;
}
