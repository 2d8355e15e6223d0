/* The file system's operations, by the file that implements them. */
#ifndef IOFLOW_FUSE_OPERATIONS_H
#define IOFLOW_FUSE_OPERATIONS_H

#include <errno.h>
#include <fuse_lowlevel.h>

void folders_register(struct fuse_lowlevel_ops *operations);
void attributes_register(struct fuse_lowlevel_ops *operations);
void files_register(struct fuse_lowlevel_ops *operations);
void transfers_register(struct fuse_lowlevel_ops *operations);
void locks_register(struct fuse_lowlevel_ops *operations);

/* Answers with the outcome of a system call that returns -1 on failure. */
static inline void reply_outcome(fuse_req_t fuse, ssize_t result) {
    fuse_reply_err(fuse, result < 0 ? errno : 0);
}

#endif
