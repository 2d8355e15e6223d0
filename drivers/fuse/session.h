/*
 * The connection to the kernel. One thread empties the kernel's queue and never blocks on the backing folder, so a
 * backlog forms in the core, where policies order it, and not in the kernel, where the deepest queue wins.
 */
#ifndef IOFLOW_FUSE_SESSION_H
#define IOFLOW_FUSE_SESSION_H

#include <stdbool.h>
#include <stdint.h>

/* Mounts and starts serving. Raises SIGTERM when the connection ends. Ends the process on failure. */
void session_start(const char *mount_point);

/* True once the file system is unmounted and its last file is closed. */
bool session_ended(void);

/* New requests are no longer started. */
void session_stop_reading(void);

/* The kernel's id for the request that this thread's handler was called for. */
uint64_t session_current_request(void);

#endif
