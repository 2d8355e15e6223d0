/* The events describe themselves, in the encoding that the SDK's TraceLoggingProvider.h documents. */
#include "trace.h"

#define IOF_TRACELOGGING_CHANNEL 11
#define IOF_EVENT_NAME_LIMIT 32
#define IOF_PROVIDER_METADATA 2
#define IOF_EVENT_METADATA 1

static struct {
    USHORT Size;
    CHAR Name[IOF_EVENT_NAME_LIMIT + 1];
} IofTraits;

/* Each a name, a type and a format: a UINT32 as an NTSTATUS, and two counted strings as UTF-8. */
static const CHAR IofFields[] = "Status\0\x88\x0e"
                                "Subject\0\x97\x23"
                                "Detail\0\x97\x23";

static REGHANDLE IofTraceHandle;

static USHORT IofClip(_In_ SIZE_T Length, _In_ USHORT Limit) {
    return Length < Limit ? (USHORT)Length : Limit;
}

_Use_decl_annotations_
VOID IofTraceStart(const GUID *Provider, const CHAR *Name) {
    USHORT Length = IofClip(strlen(Name), IOF_EVENT_NAME_LIMIT);
    RtlCopyMemory(IofTraits.Name, Name, Length);
    IofTraits.Size = (USHORT)(sizeof IofTraits.Size + Length + 1);
    /* The driver works without tracing. */
    if (NT_SUCCESS(EtwRegister(Provider, NULL, NULL, &IofTraceHandle))) {
        (VOID) EtwSetInformation(IofTraceHandle, EventProviderSetTraits, &IofTraits, IofTraits.Size);
    }
}

_Use_decl_annotations_
VOID IofTraceStop(VOID) {
    if (IofTraceHandle != 0) {
        (VOID) EtwUnregister(IofTraceHandle);
        IofTraceHandle = 0;
    }
}

static EVENT_DATA_DESCRIPTOR IofDescribe(_In_reads_bytes_(Size) const VOID *Bytes, _In_ SIZE_T Size, _In_ ULONG Kind) {
    EVENT_DATA_DESCRIPTOR Descriptor;
    Descriptor.Ptr = (ULONG_PTR)Bytes;
    Descriptor.Size = (ULONG)Size;
    Descriptor.Reserved = Kind;
    return Descriptor;
}

_Use_decl_annotations_
VOID IofTrace(IOF_LEVEL Level, const CHAR *Name, NTSTATUS Status, ioflow_text Subject, ioflow_text Detail) {
    if (IofTraceHandle == 0 || !EtwProviderEnabled(IofTraceHandle, (UCHAR)Level, 0)) {
        return;
    }
    /* Its size, an empty tag, the name and the fields. */
    UCHAR Metadata[3 + IOF_EVENT_NAME_LIMIT + sizeof IofFields] = {0};
    SIZE_T NameLength = IofClip(strlen(Name), IOF_EVENT_NAME_LIMIT);
    Metadata[0] = (UCHAR)(3 + NameLength + sizeof IofFields);
    RtlCopyMemory(Metadata + 3, Name, NameLength);
    RtlCopyMemory(Metadata + 3 + NameLength + 1, IofFields, sizeof IofFields - 1);

    USHORT SubjectLength = IofClip(Subject.length, IOFLOW_NAME_LIMIT);
    USHORT DetailLength = IofClip(Detail.length, IOFLOW_NAME_LIMIT);
    EVENT_DATA_DESCRIPTOR Data[] = {IofDescribe(&IofTraits, IofTraits.Size, IOF_PROVIDER_METADATA),
                                    IofDescribe(Metadata, Metadata[0], IOF_EVENT_METADATA),
                                    IofDescribe(&Status, sizeof Status, 0),
                                    IofDescribe(&SubjectLength, sizeof SubjectLength, 0),
                                    IofDescribe(Subject.bytes, SubjectLength, 0),
                                    IofDescribe(&DetailLength, sizeof DetailLength, 0),
                                    IofDescribe(Detail.bytes, DetailLength, 0)};
    EVENT_DESCRIPTOR Event = {0};
    Event.Channel = IOF_TRACELOGGING_CHANNEL;
    Event.Level = (UCHAR)Level;
    (VOID) EtwWriteTransfer(IofTraceHandle, &Event, NULL, NULL, RTL_NUMBER_OF(Data), Data);
}

_Use_decl_annotations_
VOID IofTraceStatus(IOF_LEVEL Level, const CHAR *Name, NTSTATUS Status) {
    const ioflow_text Nothing = IOFLOW_TEXT("");
    IofTrace(Level, Name, Status, Nothing, Nothing);
}
