/* A simulated machine's end of frames.h. Each connection has a thread. */
#pragma once

#include "verifier.h"

typedef struct SIM_SERVICE {
    /* Says whether the command succeeded. */
    bool (*Run)(char *Line, char *Answer, size_t Capacity);
    /* These three are NULL where programs reach the driver in another way. */
    NTSTATUS (*Connect)(const char *Greeting, ULONG Length, void **Connection);
    NTSTATUS (*Send)(void *Connection, char *Input, ULONG Length, char *Output, ULONG Capacity, PULONG Returned);
    void (*Close)(void *Connection);
} SIM_SERVICE;

/* Once in a process. Returns the TCP port. */
uint16_t SimServe(const SIM_SERVICE *Service);

/* These take the next word off a command's line. */
char *SimWord(char **Line);
unsigned SimNumber(char **Line);
