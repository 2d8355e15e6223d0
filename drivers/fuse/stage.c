#include "stage.h"

#include <err.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <wctype.h>

#include "scan_socket.h"
#include "scans.h"

static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t device_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static ioflow_stage *stage;
static ioflow_device *device;
static ioflow_role own_role;
static const char *own_host;
static const char *share_name;
static locale_t unicode;
static int event_descriptor;
static atomic_uint waiting_events;

static ioflow_text text_of(const char *string) {
    return (ioflow_text){string, strlen(string)};
}

static void *allocate(void *context, size_t size) {
    return calloc(1, size);
}

static void free_memory(void *context, void *memory) {
    free(memory);
}

static void lock_device(void *context) {
    stage_lock_device();
}

static void unlock_device(void *context) {
    stage_unlock_device();
}

static void raise_event(void *context, ioflow_event event) {
    atomic_fetch_or(&waiting_events, event);
    eventfd_write(event_descriptor, 1);
}

static uint32_t upper_case(uint32_t code_point) {
    return towupper_l(code_point, unicode);
}

void stage_start(ioflow_role role, const char *host_name, const char *share, const char *backing) {
    const ioflow_host host = {.allocate = allocate,
                              .free = free_memory,
                              .lock_device = lock_device,
                              .unlock_device = unlock_device,
                              .raise_event = raise_event,
                              .upper_case = upper_case,
                              .timer_tick_ns = 100000,
                              .role = role,
                              .default_hop = IOFLOW_TEXT("backing"),
                              .offer_scan = scan_socket_offer,
                              .keep_scan = scan_keep};
    own_role = role;
    own_host = host_name;
    share_name = share;
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    event_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    stage = ioflow_stage_create(&host);
    device = stage != NULL ? ioflow_device_add(stage, 0, text_of(share), text_of(backing), NULL) : NULL;
    if (unicode == NULL || event_descriptor < 0 || device == NULL) {
        err(1, "cannot start the stage");
    }
}

ioflow_role stage_role(void) {
    return own_role;
}

const char *stage_host(void) {
    return own_host;
}

uint64_t stage_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

ioflow_device *stage_lock_device(void) {
    pthread_mutex_lock(&device_lock);
    return device;
}

void stage_unlock_device(void) {
    pthread_mutex_unlock(&device_lock);
}

ioflow_handle *stage_open_handle(const char *vm, const char *path, uint64_t bytes, ioflow_file *file) {
    ioflow_header header = {text_of(vm), text_of(share_name), text_of(path), false, text_of(IOFLOW_THIS_HOST), NULL,
                            bytes};
    pthread_mutex_lock(&control_lock);
    ioflow_handle *handle = ioflow_handle_open(device, &header, file, stage_now_ns());
    pthread_mutex_unlock(&control_lock);
    return handle;
}

void stage_close_handle(ioflow_handle *handle) {
    pthread_mutex_lock(&control_lock);
    ioflow_handle_close(handle, stage_now_ns());
    pthread_mutex_unlock(&control_lock);
}

bool stage_tag_handle(ioflow_handle *handle, const char *vm, const char *host, const char *path) {
    ioflow_header header = {text_of(vm), text_of(share_name), text_of(path), true, text_of(host), NULL, 0};
    pthread_mutex_lock(&control_lock);
    bool tagged = ioflow_handle_identify(handle, &header, stage_now_ns());
    pthread_mutex_unlock(&control_lock);
    return tagged;
}

size_t stage_control(const uint8_t *message, size_t length, uint8_t *reply, size_t capacity) {
    pthread_mutex_lock(&control_lock);
    size_t reply_length = ioflow_control(stage, message, length, reply, capacity, stage_now_ns());
    pthread_mutex_unlock(&control_lock);
    return reply_length;
}

bool stage_exchange_scan(const uint8_t *message, size_t length, uint8_t *header, ioflow_handout *handout) {
    pthread_mutex_lock(&control_lock);
    bool valid = ioflow_scan_exchange(stage, message, length, header, handout, stage_now_ns());
    pthread_mutex_unlock(&control_lock);
    return valid;
}

int stage_event_descriptor(void) {
    return event_descriptor;
}

uint32_t stage_take_events(void) {
    eventfd_t ignored = 0;
    eventfd_read(event_descriptor, &ignored);
    return atomic_exchange(&waiting_events, 0);
}
