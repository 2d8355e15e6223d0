/* ETW. Each event is decoded as a TraceLogging consumer would, and one whose data and metadata disagree is a bug. */
#include "executive.h"

#define REGISTRATION 0x657477ULL
#define MOST_EVENTS 128

enum { TypeUint32 = 8, TypeCountedAnsiString = 23, HasFormat = 0x80 };

static host_monitor Monitor;
static struct {
    char Name[64];
    NTSTATUS Status;
    long Count;
} Events[MOST_EVENTS];

NTSTATUS EtwRegister(const GUID *Provider, PETWENABLECALLBACK Callback, PVOID Context, REGHANDLE *Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    SimCount(SimEtwRegistration, 1);
    *Handle = REGISTRATION;
    return STATUS_SUCCESS;
}

NTSTATUS EtwUnregister(REGHANDLE Handle) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(Handle == REGISTRATION, "no such ETW registration");
    SimCount(SimEtwRegistration, -1);
    return STATUS_SUCCESS;
}

static bool StartsWithItsSize(const void *Blob, ULONG Size) {
    const UCHAR *Bytes = Blob;
    return Size > 2 && (ULONG)(Bytes[0] | Bytes[1] << 8) == Size;
}

NTSTATUS EtwSetInformation(REGHANDLE Handle, EVENT_INFO_CLASS Class, PVOID Information, ULONG Length) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(Class == EventProviderSetTraits && StartsWithItsSize(Information, Length), "bad provider traits");
    return STATUS_SUCCESS;
}

BOOLEAN EtwProviderEnabled(REGHANDLE Handle, UCHAR Level, ULONGLONG Keyword) {
    return Handle == REGISTRATION;
}

/* The caller is in the monitor. */
static long *CounterOf(const char *Name, NTSTATUS Status) {
    size_t Index = 0;
    while (Events[Index].Count != 0 && (Events[Index].Status != Status || strcmp(Events[Index].Name, Name) != 0)) {
        SimRequire(++Index < MOST_EVENTS, "too many kinds of event");
    }
    memcpy(Events[Index].Name, Name, strlen(Name) + 1);
    Events[Index].Status = Status;
    return &Events[Index].Count;
}

NTSTATUS EtwWriteTransfer(REGHANDLE Handle, const EVENT_DESCRIPTOR *Event, const GUID *Activity, const GUID *Related,
                          ULONG Count, EVENT_DATA_DESCRIPTOR *Data) {
    SimRequire(Event->Channel == 11 && Count > 2 && Data[0].Reserved == 2 && Data[1].Reserved == 1 &&
                   StartsWithItsSize((void *)Data[0].Ptr, Data[0].Size) &&
                   StartsWithItsSize((void *)Data[1].Ptr, Data[1].Size),
               "not a TraceLogging event");
    UCHAR Payload[0x4000] = {0};
    size_t Length = 0;
    for (ULONG Index = 2; Index < Count; Length += Data[Index++].Size) {
        SimRequire(Length + Data[Index].Size < sizeof Payload, "an event that is too long");
        if (Data[Index].Size != 0) {
            memcpy(Payload + Length, (void *)Data[Index].Ptr, Data[Index].Size);
        }
    }
    const char *Name = (const char *)Data[1].Ptr + 3;
    const char *End = (const char *)Data[1].Ptr + Data[1].Size;
    const char *Field = Name + strlen(Name) + 1;
    size_t Read = 0;
    for (; Field < End && Read < Length; Field += (*Field & HasFormat) != 0 ? 2 : 1) {
        Field += strlen(Field) + 1;
        int Type = *Field & 0x1f;
        SimRequire(Type == TypeUint32 || Type == TypeCountedAnsiString, "a field of an unknown type in %s", Name);
        Read += Type == TypeUint32 ? 4 : 2U + Payload[Read] + 256U * Payload[Read + 1];
    }
    SimRequire(Field == End && Read == Length, "the data of %s does not fit its metadata", Name);
    NTSTATUS Status = 0;
    memcpy(&Status, Payload, sizeof Status);
    host_enter(&Monitor);
    ++*CounterOf(Name, Status);
    host_leave(&Monitor);
    return STATUS_SUCCESS;
}

long SimTraced(const char *Name, NTSTATUS Status) {
    host_enter(&Monitor);
    long Count = *CounterOf(Name, Status);
    host_leave(&Monitor);
    return Count;
}
