/*
 * Locks are taken on the backing file, so that they hold across hosts. Each owner of byte-range locks on a file gets a
 * descriptor of its own, with open-file-description locks; this process's own POSIX locks would never conflict.
 */
#ifndef IOFLOW_FUSE_LOCKS_H
#define IOFLOW_FUSE_LOCKS_H

#include "files.h"

/* A process closed a descriptor of the file. */
void locks_release_owner(const open_file *file, uint64_t owner_id);

/* The open file itself is going. */
void locks_release_file(const open_file *file);

#endif
