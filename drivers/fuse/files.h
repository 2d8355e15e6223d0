/* An open file: its identity, its handle in the core, and its descriptors on the backing folder. */
#ifndef IOFLOW_FUSE_FILES_H
#define IOFLOW_FUSE_FILES_H

#include <stdatomic.h>

#include "calls.h"
#include "nodes.h"

typedef struct open_file {
    node *node; /* Pinned. */
    ioflow_handle *handle;
    char *path;
    account *_Atomic owner;   /* The opener's, or the tag's. */
    struct call_list appends; /* Belongs to the device lock. */
    int flags;
    /* A client stage owns this handle, and interrupts a request only when its own caller is killed. */
    atomic_bool tagged;
    /* O_DIRECT and O_APPEND can change while IO is under way, so each combination has its own descriptor. */
    atomic_int descriptors[4];
    atomic_int reading_descriptor; /* For scans. */
    atomic_bool written;           /* Through a route, since it was last scanned whole. */
    atomic_int references;         /* The kernel's, and one for each scan that is reading it. */
} open_file;

static inline open_file *file_of(const struct fuse_file_info *info) {
    return (open_file *)(uintptr_t)info->fh;
}

/* The descriptor for a request with these flags. -1, with errno set, on failure. */
int file_descriptor(open_file *file, int flags);

/* One that can read at any offset, whatever the file was opened for. -1, with errno set, on failure. */
int file_reading_descriptor(open_file *file);

/* The last one closes the file, which can block. */
void file_release(open_file *file);

/* A new descriptor, which the caller closes. */
int file_reopen(const open_file *file, int flags);

#endif
