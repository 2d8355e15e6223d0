#include "host.h"

typedef struct slot {
    ioflow_request request;
    int32_t id;
} slot;

#ifdef _WIN32
/* The compiler calls these two even in freestanding code, and the DLL links no library. */
void *memset(void *target, int value, size_t length);
void *memcpy(void *target, const void *source, size_t length);

void *memset(void *target, int value, size_t length) {
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)target)[i] = (uint8_t)value;
    }
    return target;
}

void *memcpy(void *target, const void *source, size_t length) {
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)target)[i] = ((const uint8_t *)source)[i];
    }
    return target;
}
#endif

static ioflow_text text_of(const char *string) {
    ioflow_text text = {string, 0};
    while (string[text.length] != '\0') {
        text.length++;
    }
    return text;
}

static void no_lock(void *events) {
    (void)events;
}

static void raise_event(void *events, ioflow_event event) {
    *(uint32_t *)events |= (uint32_t)event;
}

ioflow_stage *simulator_create(ioflow_role role, uint64_t tick_ns, void *heap,
                               void *(*allocate)(void *heap, size_t size), void (*release)(void *heap, void *memory),
                               uint32_t (*upper_case)(uint32_t)) {

    const ioflow_host host = {.context = heap,
                              .allocate = allocate,
                              .free = release,
                              .lock_device = no_lock,
                              .unlock_device = no_lock,
                              .raise_event = raise_event,
                              .upper_case = upper_case,
                              .timer_tick_ns = tick_ns,
                              .role = role,
                              .default_hop = IOFLOW_TEXT("below")};
    return ioflow_stage_create(&host);
}

ioflow_device *simulator_add_device(ioflow_stage *stage, uint32_t id, const char *share, uint32_t *events) {
    return ioflow_device_add(stage, id, text_of(share), text_of(share), events);
}

size_t simulator_control(ioflow_stage *stage, const uint8_t *message, size_t length, uint8_t *reply, size_t capacity,
                         uint64_t now_ns) {
    return ioflow_control(stage, message, length, reply, capacity, now_ns);
}

ioflow_handle *simulator_open(ioflow_device *device, uint64_t file_key, const char *vm, const char *share,
                              const char *file, const char *host, bool governed_upstream, uint64_t now_ns) {
    ioflow_header header = {text_of(vm), text_of(share), text_of(file), governed_upstream, text_of(host), NULL, 0};
    ioflow_file *shared = ioflow_file_acquire(device, file_key);
    return shared != NULL ? ioflow_handle_open(device, &header, shared, now_ns) : NULL;
}

void simulator_close(ioflow_handle *handle, uint64_t now_ns) {
    ioflow_handle_close(handle, now_ns);
}

size_t simulator_slot_size(void) {
    return sizeof(slot);
}

bool simulator_submit(ioflow_device *device, void *memory, int32_t id, ioflow_handle *handle,
                      ioflow_operation operation, uint32_t length, uint64_t offset, uint64_t now_ns) {
    slot *own = memory;
    *own = (slot){{.handle = handle, .operation = operation, .length = length, .offset = offset}, id};
    return ioflow_submit(device, &own->request, now_ns);
}

int32_t simulator_next(ioflow_device *device, uint64_t now_ns, uint64_t *wake_ns) {
    const slot *next = (const slot *)ioflow_next(device, now_ns);
    if (next != NULL) {
        return next->id;
    }
    *wake_ns = ioflow_wake_time_ns(device);
    return -1;
}

void simulator_complete(ioflow_device *device, void *memory, uint64_t now_ns) {
    slot *own = memory;
    ioflow_complete(device, &own->request, own->request.length, now_ns);
}
