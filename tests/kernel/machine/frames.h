/* How other processes talk to a simulated machine, over TCP on loopback: a frame and its bytes, each way. */
#pragma once

#include <stdint.h>

/* A connection carries either commands, or one connection to the driver and then its messages. */
enum { FRAME_COMMAND, FRAME_CONNECT, FRAME_MESSAGE };

typedef struct frame {
    int32_t kind; /* In a reply, an NTSTATUS. */
    uint32_t length;
    uint32_t reply_capacity;
} frame;

/* Under Wine, where the machines leave their TCP ports and their reports. */
#define WINE_PORT_FILE "C:\\simulation.port"
#define WINE_NETWORK_PORT_FILE "C:\\network.port"
#define WINE_REPORT_FILE "C:\\simulation.log"
