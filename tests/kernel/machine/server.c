#include "server.h"

#include <stdlib.h>

#include "frames.h"
#include "net.h"

static const SIM_SERVICE *Served;

char *SimWord(char **Line) {
    char *Start = *Line;
    *Line += strcspn(*Line, " ");
    if (**Line != '\0') {
        *(*Line)++ = '\0';
    }
    return Start;
}

unsigned SimNumber(char **Line) {
    return (unsigned)strtoul(SimWord(Line), NULL, 10);
}

static frame Answer(frame Request, char *Input, char *Output, void **Connection) {
    NTSTATUS Status = STATUS_PORT_DISCONNECTED;
    ULONG Length = 0;
    if (Request.kind == FRAME_COMMAND) {
        Status = Served->Run(Input, Output, Request.reply_capacity) ? STATUS_SUCCESS : STATUS_UNSUCCESSFUL;
        Length = (ULONG)strlen(Output);
    } else if (Request.kind == FRAME_CONNECT && Served->Connect != NULL) {
        Status = Served->Connect(Input, Request.length, Connection);
    } else if (*Connection != NULL) {
        Status = Served->Send(*Connection, Input, Request.length, Output, Request.reply_capacity, &Length);
    }
    return (frame){Status, Length, 0};
}

static void Serve(void *Context) {
    intptr_t Socket = (intptr_t)Context;
    void *Connection = NULL;
    frame Request;
    for (bool Open = true; Open && net_read(Socket, &Request, sizeof Request);) {
        char *Input = SimAllocate((size_t)Request.length + 1);
        char *Output = SimAllocate((size_t)Request.reply_capacity + 1);
        Open = net_read(Socket, Input, Request.length);
        if (Open) {
            frame Reply = Answer(Request, Input, Output, &Connection);
            Open = net_write(Socket, &Reply, sizeof Reply) && net_write(Socket, Output, Reply.length);
        }
        free(Input);
        free(Output);
    }
    if (Connection != NULL) {
        Served->Close(Connection);
    }
    net_close(Socket);
}

static void Accept(void *Listener) {
    for (intptr_t Socket = 0; (Socket = net_accept((intptr_t)Listener)) >= 0;) {
        host_start_thread(Serve, (void *)Socket);
    }
}

uint16_t SimServe(const SIM_SERVICE *Service) {
    Served = Service;
    uint16_t Port = 0;
    intptr_t Listener = net_listen(&Port);
    SimRequire(Listener >= 0, "cannot listen on loopback");
    host_start_thread(Accept, (void *)Listener);
    return Port;
}
