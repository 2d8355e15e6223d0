/* The core as this process hosts it: one stage with one device, its two locks, its clock and its events. */
#ifndef IOFLOW_FUSE_STAGE_H
#define IOFLOW_FUSE_STAGE_H

#include <ioflow_scan.h>

/* Ends the process if the stage cannot be made. */
void stage_start(ioflow_role role, const char *host_name, const char *share, const char *backing);

ioflow_role stage_role(void);
const char *stage_host(void);
uint64_t stage_now_ns(void);

ioflow_device *stage_lock_device(void);
void stage_unlock_device(void);

/* These take the control lock. After the last three, call calls_pump. */
ioflow_handle *stage_open_handle(const char *vm, const char *path, uint64_t bytes, ioflow_file *file);
void stage_close_handle(ioflow_handle *handle);
bool stage_tag_handle(ioflow_handle *handle, const char *vm, const char *host, const char *path);
size_t stage_control(const uint8_t *message, size_t length, uint8_t *reply, size_t capacity);
bool stage_exchange_scan(const uint8_t *message, size_t length, uint8_t *header, ioflow_handout *handout);

/* Readable while events are waiting to be taken. */
int stage_event_descriptor(void);
uint32_t stage_take_events(void);

#endif
