/*
 * Stands in for fltlib.dll, on Linux and under Wine: the port is a simulated machine's, and the handle a socket.
 * On Linux several machines run at once, so the port's name ends in @ and a machine's TCP port.
 */
#include <stdio.h>
#include <stdlib.h>

#include "frames.h"
#include "net.h"

typedef uint32_t hresult;

hresult FilterConnectCommunicationPort(const uint16_t *name, uint32_t options, const void *context, uint16_t length,
                                       void *security, intptr_t *port);
hresult FilterSendMessage(intptr_t port, const void *input, uint32_t length, void *output, uint32_t capacity,
                          uint32_t *returned);

#define NOT_LOADED 0x80070002U
#define INVALID_HANDLE 0x80070006U

/* As RtlNtStatusToDosError maps the statuses that the slave tells apart. */
static hresult result_of(uint32_t status) {
    static const uint32_t errors[][2] = {
        {0xc0000034, 2}, {0xc0000022, 5}, {0xc00000bb, 50}, {0x80000011, 170}, {0xc0000059, 1306}};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (errors[i][0] == status) {
            return 0x80070000U | errors[i][1];
        }
    }
    return status == 0 ? 0 : INVALID_HANDLE;
}

static hresult exchange(intptr_t port, frame request, const void *input, void *output, uint32_t *returned) {
    frame reply;
    if (!net_write(port, &request, sizeof request) || !net_write(port, input, request.length) ||
        !net_read(port, &reply, sizeof reply) || !net_read(port, output, reply.length)) {
        return INVALID_HANDLE;
    }
    *returned = reply.length;
    return result_of((uint32_t)reply.kind);
}

static uint16_t machine_of(const uint16_t *name) {
    char text[32] = "";
#ifdef _WIN32
    FILE *file = fopen(WINE_PORT_FILE, "r");
    if (file != NULL) {
        (void)fgets(text, sizeof text, file);
        (void)fclose(file);
    }
#else
    while (*name != 0 && *name++ != '@') {
    }
    for (size_t i = 0; name[i] != 0 && i + 1 < sizeof text; i++) {
        text[i] = (char)name[i];
    }
#endif
    return (uint16_t)strtoul(text, NULL, 10);
}

hresult FilterConnectCommunicationPort(const uint16_t *name, uint32_t options, const void *context, uint16_t length,
                                       void *security, intptr_t *port) {
    uint16_t machine = machine_of(name);
    *port = machine != 0 ? net_connect(machine) : -1;
    if (*port < 0) {
        return NOT_LOADED;
    }
    uint32_t returned = 0;
    hresult result = exchange(*port, (frame){FRAME_CONNECT, length, 0}, context, NULL, &returned);
    if (result != 0) {
        net_close(*port);
        *port = -1;
    }
    return result;
}

hresult FilterSendMessage(intptr_t port, const void *input, uint32_t length, void *output, uint32_t capacity,
                          uint32_t *returned) {
    return exchange(port, (frame){FRAME_MESSAGE, length, capacity}, input, output, returned);
}
