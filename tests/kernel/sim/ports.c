/* The communication port. */
#include <stdlib.h>

#include "manager.h"

/* A client's end. Its fields are under the monitor. */
typedef struct FLT_PORT {
    LIST_ENTRY Link;
    PVOID Cookie;
    bool Connected;
    bool ClosedByFilter;
    long Messages;
} FLT_PORT;

static host_monitor Monitor;
static LIST_ENTRY Clients = {&Clients, &Clients};
static long Changing; /* Connections and disconnections under way. */
static struct {
    bool Open;
    UNICODE_STRING Name;
    bool ForAdministrators;
    PFLT_CONNECT_NOTIFY Connect;
    PFLT_DISCONNECT_NOTIFY Disconnect;
    PFLT_MESSAGE_NOTIFY Message;
} Server;

NTSTATUS FltBuildDefaultSecurityDescriptor(PSECURITY_DESCRIPTOR *Descriptor, ACCESS_MASK Access) {
    SIM_AT_MOST(APC_LEVEL);
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    ACCESS_MASK *Granted = *Descriptor = SimAllocate(sizeof Access);
    *Granted = Access;
    SimCount(SimSecurityDescriptor, 1);
    return STATUS_SUCCESS;
}

VOID FltFreeSecurityDescriptor(PSECURITY_DESCRIPTOR Descriptor) {
    SIM_AT_MOST(APC_LEVEL);
    SimCount(SimSecurityDescriptor, -1);
    free(Descriptor);
}

NTSTATUS FltCreateCommunicationPort(PFLT_FILTER Filter, PFLT_PORT *Port, OBJECT_ATTRIBUTES *Attributes, PVOID Cookie,
                                    PFLT_CONNECT_NOTIFY Connect, PFLT_DISCONNECT_NOTIFY Disconnect,
                                    PFLT_MESSAGE_NOTIFY Message, LONG Limit) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(FlagOn(Attributes->Attributes, OBJ_KERNEL_HANDLE) && Limit > 0, "bad attributes for a port");
    if (SimInjectsFault()) {
        return STATUS_INSUFFICIENT_RESOURCES;
    }
    host_enter(&Monitor);
    Server.Open = true;
    Server.Name = *Attributes->ObjectName;
    Server.ForAdministrators =
        Attributes->SecurityDescriptor != NULL && *(ACCESS_MASK *)Attributes->SecurityDescriptor == FLT_PORT_ALL_ACCESS;
    Server.Connect = Connect;
    Server.Disconnect = Disconnect;
    Server.Message = Message;
    host_leave(&Monitor);
    SimCount(SimPort, 1);
    *Port = (PFLT_PORT)&Server;
    return STATUS_SUCCESS;
}

VOID FltCloseCommunicationPort(PFLT_PORT Port) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    host_enter(&Monitor);
    SimRequire(Port == (PFLT_PORT)&Server && Server.Open, "closing a port that is not open");
    Server.Open = false;
    host_leave(&Monitor);
    SimCount(SimPort, -1);
}

VOID FltCloseClientPort(PFLT_FILTER Filter, PFLT_PORT *Client) {
    SIM_AT_MOST(PASSIVE_LEVEL);
    SimRequire(*Client != NULL && !(*Client)->ClosedByFilter, "closing a client's port that is not open");
    (*Client)->ClosedByFilter = true;
    *Client = NULL;
    SimCount(SimPort, -1);
}

static void EndChange(void) {
    Changing--;
    host_wake_all(&Monitor);
}

NTSTATUS SimPortConnect(const char *Name, const void *Context, ULONG Length, PFLT_PORT *Client) {
    host_enter(&Monitor);
    NTSTATUS Status = !Server.Open || !SimUnicodeIs(&Server.Name, Name)                   ? STATUS_OBJECT_NAME_NOT_FOUND
                      : Server.ForAdministrators && !SimCurrentProcess()->IsAdministrator ? STATUS_ACCESS_DENIED
                                                                                          : STATUS_SUCCESS;
    *Client = NULL;
    if (NT_SUCCESS(Status)) {
        PFLT_PORT New = SimAllocate(sizeof *New);
        /* The driver gets a copy of exactly this length, as from the real Filter Manager. */
        void *Copy = Length != 0 ? memcpy(SimAllocate(Length), Context, Length) : NULL;
        Changing++;
        host_leave(&Monitor);
        SIM_THREAD Before = SimEnterDriver();
        Status = Server.Connect(New, NULL, Copy, Length, &New->Cookie);
        SimLeaveDriver(Before, "a port's connect callback");
        free(Copy);
        host_enter(&Monitor);
        EndChange();
        if (NT_SUCCESS(Status)) {
            SimCount(SimPort, 1);
            New->Connected = true;
            InsertTailList(&Clients, &New->Link);
            *Client = New;
        } else {
            free(New);
        }
    }
    host_leave(&Monitor);
    return Status;
}

NTSTATUS SimPortSend(PFLT_PORT Client, void *Input, ULONG InputLength, void *Output, ULONG Capacity, PULONG Returned) {
    NTSTATUS Status = STATUS_PORT_DISCONNECTED;
    *Returned = 0;
    host_enter(&Monitor);
    if (Client->Connected) {
        Client->Messages++;
        host_leave(&Monitor);
        SIM_THREAD Before = SimEnterDriver();
        Status = Server.Message(Client->Cookie, Input, InputLength, Output, Capacity, Returned);
        SimLeaveDriver(Before, "a port's message callback");
        SimRequire(*Returned <= Capacity, "a reply is longer than its buffer");
        host_enter(&Monitor);
        Client->Messages--;
        host_wake_all(&Monitor);
    }
    host_leave(&Monitor);
    return Status;
}

/* The caller is in the monitor. */
static void Disconnect(PFLT_PORT Client) {
    Client->Connected = false;
    (VOID) RemoveEntryList(&Client->Link);
    Changing++;
    while (Client->Messages != 0) {
        host_wait(&Monitor, HOST_FOREVER);
    }
    host_leave(&Monitor);
    SIM_THREAD Before = SimEnterDriver();
    Server.Disconnect(Client->Cookie);
    SimLeaveDriver(Before, "a port's disconnect callback");
    host_enter(&Monitor);
    EndChange();
}

void SimPortClose(PFLT_PORT Client) {
    host_enter(&Monitor);
    if (Client->Connected) {
        Disconnect(Client);
    }
    while (Changing != 0) {
        host_wait(&Monitor, HOST_FOREVER);
    }
    host_leave(&Monitor);
    free(Client);
}

void SimDisconnectPorts(void) {
    host_enter(&Monitor);
    SimRequire(!Server.Open, "the port is still open as the filter unregisters, which hangs");
    while (Changing != 0 || !IsListEmpty(&Clients)) {
        if (IsListEmpty(&Clients)) {
            host_wait(&Monitor, HOST_FOREVER);
        } else {
            Disconnect(CONTAINING_RECORD(Clients.Flink, FLT_PORT, Link));
        }
    }
    host_leave(&Monitor);
}
