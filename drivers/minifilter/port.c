#include "port.h"

#include "platform.h"
#include "scan.h"
#include "stage.h"
#include "trace.h"

#define IOF_REPLY_LIMIT 0x100000UL
/* A stage has one for calls, one for events, and the rest for scans. */
#define IOF_STAGE_CONNECTIONS (IofForScans + 256)
/* More than there are connections, so that a second slave is told why it is refused. */
#define IOF_PORT_LIMIT (2 * IOF_STAGE_CONNECTIONS + 12)

/* These are never freed, so a message that races with a disconnection finds its connection. */
typedef struct IOF_CONNECTION {
    IOF_STAGE *Stage;
    IOF_PURPOSE Purpose;
    volatile LONG Taken;
    PFLT_PORT Client;
} IOF_CONNECTION;

static struct {
    PFLT_PORT Server;
    IOF_CONNECTION Connections[2 * IOF_STAGE_CONNECTIONS];
    /* The core writes a reply under spin locks, so it cannot write to the caller's buffer. */
    ERESOURCE ReplyLock;
    PUCHAR Reply;
} IofPort;

_IRQL_requires_max_(APC_LEVEL)
static NTSTATUS IofCall(_Inout_ IOF_STAGE *Stage, _In_reads_bytes_(InputLength) PVOID Input, _In_ ULONG InputLength,
                        _Out_writes_bytes_to_(OutputLength, *Returned) PVOID Output, _In_ ULONG OutputLength,
                        _Out_ PULONG Returned) {
    *Returned = 0;
    if (InputLength > IOFLOW_MESSAGE_LIMIT) {
        return STATUS_INVALID_BUFFER_SIZE;
    }
    if (OutputLength < IOFLOW_REPLY_MINIMUM) {
        return STATUS_BUFFER_TOO_SMALL;
    }
    PUCHAR Message = IofAllocate(InputLength);
    NTSTATUS Status = Message != NULL ? IofCopyGuarded(Message, Input, InputLength) : STATUS_INSUFFICIENT_RESOURCES;
    if (NT_SUCCESS(Status)) {
        IofLockExclusive(&IofPort.ReplyLock);
        SIZE_T Length = IofStageCall(Stage, Message, InputLength, IofPort.Reply,
                                     OutputLength < IOF_REPLY_LIMIT ? OutputLength : IOF_REPLY_LIMIT);
        Status = IofCopyGuarded(Output, IofPort.Reply, Length);
        IofUnlock(&IofPort.ReplyLock);
        *Returned = NT_SUCCESS(Status) ? (ULONG)Length : 0;
    }
    IofFree(Message);
    return Status;
}

/* The slave polls for events, so no thread of the driver ever waits for user mode. */
_IRQL_requires_max_(APC_LEVEL)
static NTSTATUS IofPoll(_Inout_ IOF_STAGE *Stage, _Out_writes_bytes_to_(OutputLength, *Returned) PVOID Output,
                        _In_ ULONG OutputLength, _Out_ PULONG Returned) {
    UCHAR Message[IOFLOW_EVENT_MESSAGE_LENGTH];
    *Returned = 0;
    if (OutputLength < sizeof Message) {
        return STATUS_BUFFER_TOO_SMALL;
    }
    ULONG Events = IofStageAwaitEvents(Stage);
    if (Events == 0) {
        return STATUS_SUCCESS;
    }
    ioflow_write_event(Message, 0, Events);
    NTSTATUS Status = IofCopyGuarded(Output, Message, sizeof Message);
    *Returned = NT_SUCCESS(Status) ? sizeof Message : 0;
    return Status;
}

/* If the reply cannot be copied, its scan fails at the hold limit. */
_IRQL_requires_max_(APC_LEVEL)
static NTSTATUS IofExchange(_Inout_ IOF_STAGE *Stage, _In_reads_bytes_(InputLength) PVOID Input, _In_ ULONG InputLength,
                            _Out_writes_bytes_to_(OutputLength, *Returned) PVOID Output, _In_ ULONG OutputLength,
                            _Out_ PULONG Returned) {
    UCHAR Message[IOFLOW_SCAN_MESSAGE_LENGTH];
    ioflow_handout Handout = {0};
    *Returned = 0;
    if (InputLength != sizeof Message) {
        return STATUS_INVALID_BUFFER_SIZE;
    }
    if (OutputLength < IOFLOW_SCAN_HEADER_LIMIT + IOFLOW_SCAN_CHUNK) {
        return STATUS_BUFFER_TOO_SMALL;
    }
    PUCHAR Header = IofAllocate(IOFLOW_SCAN_HEADER_LIMIT);
    NTSTATUS Status = Header != NULL ? IofCopyGuarded(Message, Input, sizeof Message) : STATUS_INSUFFICIENT_RESOURCES;
    if (NT_SUCCESS(Status)) {
        Status = IofStageExchangeScan(Stage, Message, Header, &Handout)
                     ? IofCopyGuarded(Output, Header, Handout.header_length)
                     : STATUS_INVALID_PARAMETER;
    }
    if (NT_SUCCESS(Status) && Handout.scan != NULL) {
        Status = IofCopyGuarded((PUCHAR)Output + Handout.header_length, Handout.data, Handout.data_length);
    }
    *Returned = NT_SUCCESS(Status) ? (ULONG)(Handout.header_length + Handout.data_length) : 0;
    IofScanRelease(Handout.scan);
    IofFree(Header);
    return Status;
}

static NTSTATUS FLTAPI IofPortMessage(_In_opt_ PVOID Cookie, _In_reads_bytes_opt_(InputLength) PVOID Input,
                                      _In_ ULONG InputLength,
                                      _Out_writes_bytes_to_opt_(OutputLength, *Returned) PVOID Output,
                                      _In_ ULONG OutputLength, _Out_ PULONG Returned) {
    const IOF_CONNECTION *Connection = Cookie;
    *Returned = 0;
    if (Connection == NULL || Input == NULL || InputLength == 0 || Output == NULL) {
        return STATUS_INVALID_PARAMETER;
    }
    if (Connection->Purpose == IofForScans) {
        return IofExchange(Connection->Stage, Input, InputLength, Output, OutputLength, Returned);
    }
    return Connection->Purpose == IofForEvents
               ? IofPoll(Connection->Stage, Output, OutputLength, Returned)
               : IofCall(Connection->Stage, Input, InputLength, Output, OutputLength, Returned);
}

static NTSTATUS IofChooseConnection(_In_reads_bytes_opt_(Length) const VOID *Context, _In_ ULONG Length,
                                    _Outptr_result_maybenull_ IOF_CONNECTION **Connection) {
    IOF_GREETING Greeting;
    *Connection = NULL;
    if (Context == NULL || Length < sizeof Greeting) {
        return STATUS_INVALID_PARAMETER;
    }
    RtlCopyMemory(&Greeting, Context, sizeof Greeting);
    if (Greeting.Version != IOF_PORT_VERSION) {
        return STATUS_REVISION_MISMATCH;
    }
    NTSTATUS Status = STATUS_NOT_SUPPORTED;
    for (SIZE_T Index = 0; Index < RTL_NUMBER_OF(IofPort.Connections) && !NT_SUCCESS(Status); Index++) {
        IOF_CONNECTION *Each = &IofPort.Connections[Index];
        if (Each->Stage->Core != NULL && (ULONG)Each->Stage->Host.role == Greeting.Role &&
            (ULONG)Each->Purpose == Greeting.Purpose) {
            *Connection = Each;
            Status = InterlockedExchange(&Each->Taken, TRUE) ? STATUS_DEVICE_BUSY : STATUS_SUCCESS;
        }
    }
    return Status;
}

static NTSTATUS FLTAPI IofPortConnect(_In_ PFLT_PORT Client, _In_opt_ PVOID ServerCookie,
                                      _In_reads_bytes_opt_(Length) PVOID Context, _In_ ULONG Length,
                                      _Outptr_result_maybenull_ PVOID *Cookie) {
    UNREFERENCED_PARAMETER(ServerCookie);
    IOF_CONNECTION *Connection = NULL;
    NTSTATUS Status = IofChooseConnection(Context, Length, &Connection);
    *Cookie = NT_SUCCESS(Status) ? Connection : NULL;
    if (NT_SUCCESS(Status)) {
        Connection->Client = Client;
        if (Connection->Purpose == IofForCalls) {
            IofStageSetSlave(Connection->Stage, (ULONG)(ULONG_PTR)PsGetCurrentProcessId());
        }
    }
    /* A slave keeps asking for the roles that are off. */
    IofTraceStatus(Status == STATUS_NOT_SUPPORTED ? IofVerbose : IofInformation, "SlaveConnected", Status);
    return Status;
}

static VOID FLTAPI IofPortDisconnect(_In_opt_ PVOID Cookie) {
    IOF_CONNECTION *Connection = Cookie;
    if (Connection != NULL) {
        FltCloseClientPort(IofDriver.Filter, &Connection->Client);
        if (Connection->Purpose == IofForCalls) {
            IofStageSetSlave(Connection->Stage, 0);
        }
        IofTraceStatus(IofInformation, "SlaveDisconnected", STATUS_SUCCESS);
        WriteRelease(&Connection->Taken, FALSE);
    }
}

_Use_decl_annotations_
NTSTATUS IofPortStart(VOID) {
    for (SIZE_T Index = 0; Index < RTL_NUMBER_OF(IofPort.Connections); Index++) {
        SIZE_T InStage = Index % IOF_STAGE_CONNECTIONS;
        IofPort.Connections[Index].Stage = Index == InStage ? &IofDriver.Client : &IofDriver.Local;
        IofPort.Connections[Index].Purpose = InStage < IofForScans ? (IOF_PURPOSE)InStage : IofForScans;
    }
    IofPort.Reply = IofAllocate(IOF_REPLY_LIMIT);
    if (IofPort.Reply == NULL) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    (VOID) ExInitializeResourceLite(&IofPort.ReplyLock);

    PSECURITY_DESCRIPTOR Administrators = NULL;
    NTSTATUS Status = FltBuildDefaultSecurityDescriptor(&Administrators, FLT_PORT_ALL_ACCESS);
    if (NT_SUCCESS(Status)) {
        UNICODE_STRING Name;
        RtlInitUnicodeString(&Name, IOF_PORT_NAME);
        OBJECT_ATTRIBUTES Attributes;
        InitializeObjectAttributes(&Attributes, &Name, OBJ_KERNEL_HANDLE | OBJ_CASE_INSENSITIVE, NULL, Administrators);
        PFLT_PORT Server = NULL;
        Status = FltCreateCommunicationPort(IofDriver.Filter, &Server, &Attributes, NULL, IofPortConnect,
                                            IofPortDisconnect, IofPortMessage, IOF_PORT_LIMIT);
        IofPort.Server = NT_SUCCESS(Status) ? Server : NULL;
        FltFreeSecurityDescriptor(Administrators);
    }
    return Status;
}

_Use_decl_annotations_
VOID IofPortStop(VOID) {
    if (IofPort.Server != NULL) {
        FltCloseCommunicationPort(IofPort.Server);
    }
}

_Use_decl_annotations_
VOID IofPortFree(VOID) {
    if (IofPort.Reply != NULL) {
        (VOID) ExDeleteResourceLite(&IofPort.ReplyLock);
        IofFree(IofPort.Reply);
    }
}
