/*
 * Whom the calling thread acts for. The kernel has checked the caller's permissions (default_permissions), so a thread
 * keeps root's access. Acting as the caller gives new files their owner, applies quotas, and clears set-id bits.
 */
#ifndef IOFLOW_FUSE_CREDENTIALS_H
#define IOFLOW_FUSE_CREDENTIALS_H

#include <fuse_lowlevel.h>

void credentials_start(void);
void credentials_act_as_stage(void);
void credentials_act_as_caller(fuse_req_t fuse);

/* Also takes on the caller's umask, which the backing file system applies unless a default ACL overrides it. */
void credentials_act_as_creator(fuse_req_t fuse);

/* Also takes on the caller's other groups, until the thread next acts as the stage. */
void credentials_act_as_member(fuse_req_t fuse);

#endif
