#include "credentials.h"

#include <err.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GROUP_LIMIT 1024

static struct __user_cap_data_struct stage_capabilities[2];

/* A new thread inherits its creator's credentials, so it starts out not knowing them. */
static _Thread_local struct {
    bool known;
    bool has_groups;
    bool has_own_umask;
    uid_t uid;
    gid_t gid;
} current;

void credentials_start(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    if (syscall(SYS_capget, &header, stage_capabilities) != 0) {
        err(1, "cannot read the process's capabilities");
    }
}

/* The raw system calls change one thread; the C library's wrappers would change them all. */
static void act_as(uid_t uid, gid_t gid) {
    if (!current.known || current.has_groups) {
        syscall(SYS_setgroups, 0, NULL);
        current.has_groups = false;
    }
    if (current.known && current.uid == uid && current.gid == gid) {
        return;
    }
    setfsgid(gid);
    setfsuid(uid);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct capabilities[2] = {stage_capabilities[0], stage_capabilities[1]};
    if (uid != 0) {
        capabilities[0].effective &= ~((1U << CAP_FSETID) | (1U << CAP_SYS_RESOURCE));
    }
    syscall(SYS_capset, &header, capabilities);
    current.known = true;
    current.uid = uid;
    current.gid = gid;
}

void credentials_act_as_stage(void) {
    act_as(0, 0);
}

void credentials_act_as_caller(fuse_req_t fuse) {
    act_as(fuse_req_ctx(fuse)->uid, fuse_req_ctx(fuse)->gid);
}

void credentials_act_as_creator(fuse_req_t fuse) {
    if (!current.has_own_umask) {
        current.has_own_umask = unshare(CLONE_FS) == 0;
    }
    umask(fuse_req_ctx(fuse)->umask);
    credentials_act_as_member(fuse);
}

void credentials_act_as_member(fuse_req_t fuse) {
    credentials_act_as_caller(fuse);
    gid_t groups[GROUP_LIMIT];
    int count = fuse_req_ctx(fuse)->uid != 0 ? fuse_req_getgroups(fuse, GROUP_LIMIT, groups) : 0;
    if (count > 0) {
        syscall(SYS_setgroups, count < GROUP_LIMIT ? count : GROUP_LIMIT, groups);
        current.has_groups = true;
    }
}
