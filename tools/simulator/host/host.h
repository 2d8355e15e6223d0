/*
 * The core's host in the simulator. It keeps the core's structures out of C# (Core/NativeCore.cs), and like the core
 * it needs no C library. One thread uses a stage, so there are no locks. Texts are UTF-8 and terminated.
 */
#ifndef SIMULATOR_HOST_H
#define SIMULATOR_HOST_H

#include "ioflow.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

/* A stage is never destroyed: its owner frees the whole of `heap`. */
EXPORTED ioflow_stage *simulator_create(ioflow_role role, uint64_t tick_ns, void *heap,
                                        void *(*allocate)(void *heap, size_t size),
                                        void (*release)(void *heap, void *memory), uint32_t (*upper_case)(uint32_t));

/* The device's events are added to `*events`. */
EXPORTED ioflow_device *simulator_add_device(ioflow_stage *stage, uint32_t id, const char *share, uint32_t *events);

EXPORTED size_t simulator_control(ioflow_stage *stage, const uint8_t *message, size_t length, uint8_t *reply,
                                  size_t capacity, uint64_t now_ns);

EXPORTED ioflow_handle *simulator_open(ioflow_device *device, uint64_t file_key, const char *vm, const char *share,
                                       const char *file, const char *host, bool governed_upstream, uint64_t now_ns);

EXPORTED void simulator_close(ioflow_handle *handle, uint64_t now_ns);

/* The memory that one request needs at one stage. */
EXPORTED size_t simulator_slot_size(void);

EXPORTED bool simulator_submit(ioflow_device *device, void *memory, int32_t id, ioflow_handle *handle,
                               ioflow_operation operation, uint32_t length, uint64_t offset, uint64_t now_ns);

/* The id of the next request to send down; or -1, with the time for the next call in `*wake_ns`. */
EXPORTED int32_t simulator_next(ioflow_device *device, uint64_t now_ns, uint64_t *wake_ns);

EXPORTED void simulator_complete(ioflow_device *device, void *memory, uint64_t now_ns);

#endif
