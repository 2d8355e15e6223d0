/* Ownership, modes, sizes, times, extended attributes and free space. */
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "credentials.h"
#include "nodes.h"
#include "operations.h"

#define ACL_PREFIX "system.posix_acl_"

static void reply_attributes(fuse_req_t fuse, node *self, int result) {
    struct stat attributes;
    if (result != 0 || fstat(self->descriptor, &attributes) != 0) {
        fuse_reply_err(fuse, errno);
    } else {
        fuse_reply_attr(fuse, &attributes, 0);
    }
    node_unpin(self);
}

static void get_attributes(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    node *self = node_pin(fuse, id);
    if (self != NULL) {
        reply_attributes(fuse, self, 0);
    }
}

static struct timespec wanted_time(struct timespec given, int changes, int set_flag, int now_flag) {
    if ((changes & now_flag) != 0) {
        return (struct timespec){.tv_nsec = UTIME_NOW};
    }
    return (changes & set_flag) != 0 ? given : (struct timespec){.tv_nsec = UTIME_OMIT};
}

/* A change of owner clears set-id bits, and a change of size sets the times; hence the order. */
static int change(const char *path, const struct stat *wanted, int changes) {
    if ((changes & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)) != 0 &&
        chown(path, (changes & FUSE_SET_ATTR_UID) != 0 ? wanted->st_uid : (uid_t)-1,
              (changes & FUSE_SET_ATTR_GID) != 0 ? wanted->st_gid : (gid_t)-1) != 0) {
        return -1;
    }
    if (((changes & FUSE_SET_ATTR_MODE) != 0 && chmod(path, wanted->st_mode) != 0) ||
        ((changes & FUSE_SET_ATTR_SIZE) != 0 && truncate(path, wanted->st_size) != 0)) {
        return -1;
    }
    struct timespec times[] = {wanted_time(wanted->st_atim, changes, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW),
                               wanted_time(wanted->st_mtim, changes, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW)};
    /* The kernel leaves the time of a truncation to us, and not every file system sets it if the size stays. */
    if ((changes & FUSE_SET_ATTR_SIZE) != 0 && times[1].tv_nsec == UTIME_OMIT) {
        times[1].tv_nsec = UTIME_NOW;
    }
    return utimensat(AT_FDCWD, path, times, 0);
}

static void set_attributes(fuse_req_t fuse, fuse_ino_t id, struct stat *wanted, int changes,
                           struct fuse_file_info *info) {
    node *self = node_pin(fuse, id);
    if (self != NULL) {
        reply_attributes(fuse, self, change(path_of_descriptor(self->descriptor).text, wanted, changes));
    }
}

/* The stage can see trusted.* names; ordinary users must not. */
static size_t hide_trusted(char *names, size_t length) {
    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        size_t size = strlen(names + at) + 1;
        if (strncmp(names + at, "trusted.", strlen("trusted.")) != 0) {
            memmove(names + kept, names + at, size);
            kept += size;
        }
        at += size;
    }
    return kept;
}

/* Reads one value or, with no name, the list of names. A capacity of 0 asks for the length. */
static void read_extended(fuse_req_t fuse, fuse_ino_t id, const char *name, size_t capacity) {
    node *self = node_pin(fuse, id);
    if (self == NULL) {
        return;
    }
    descriptor_path path = path_of_descriptor(self->descriptor);
    char *bytes = malloc(XATTR_SIZE_MAX);
    ssize_t length = -1;
    if (bytes != NULL) {
        length = name != NULL ? getxattr(path.text, name, bytes, capacity < XATTR_SIZE_MAX ? capacity : XATTR_SIZE_MAX)
                              : listxattr(path.text, bytes, XATTR_LIST_MAX);
    }
    if (length > 0 && name == NULL && fuse_req_ctx(fuse)->uid != 0) {
        length = (ssize_t)hide_trusted(bytes, (size_t)length);
    }
    if (length < 0) {
        /* The kernel asks for a file's ACL to check access, and would refuse it where the backing folder has no ACLs.
         */
        bool has_no_acls = errno == EOPNOTSUPP && name != NULL && strncmp(name, ACL_PREFIX, strlen(ACL_PREFIX)) == 0;
        fuse_reply_err(fuse, has_no_acls ? ENODATA : errno);
    } else if (capacity == 0) {
        fuse_reply_xattr(fuse, (size_t)length);
    } else if ((size_t)length > capacity) {
        fuse_reply_err(fuse, ERANGE);
    } else {
        fuse_reply_buf(fuse, bytes, (size_t)length);
    }
    free(bytes);
    node_unpin(self);
}

static void list_extended(fuse_req_t fuse, fuse_ino_t id, size_t capacity) {
    read_extended(fuse, id, NULL, capacity);
}

static void set_extended(fuse_req_t fuse, fuse_ino_t id, const char *name, const char *value, size_t size, int flags) {
    node *self = node_pin(fuse, id);
    if (self != NULL) {
        credentials_act_as_member(fuse);
        reply_outcome(fuse, setxattr(path_of_descriptor(self->descriptor).text, name, value, size, flags));
        node_unpin(self);
    }
}

static void remove_extended(fuse_req_t fuse, fuse_ino_t id, const char *name) {
    node *self = node_pin(fuse, id);
    if (self != NULL) {
        reply_outcome(fuse, removexattr(path_of_descriptor(self->descriptor).text, name));
        node_unpin(self);
    }
}

static void get_free_space(fuse_req_t fuse, fuse_ino_t id) {
    node *self = node_pin(fuse, id);
    if (self == NULL) {
        return;
    }
    struct statvfs space;
    if (fstatvfs(self->descriptor, &space) != 0) {
        fuse_reply_err(fuse, errno);
    } else {
        fuse_reply_statfs(fuse, &space);
    }
    node_unpin(self);
}

void attributes_register(struct fuse_lowlevel_ops *operations) {
    operations->getattr = get_attributes;
    operations->setattr = set_attributes;
    operations->getxattr = read_extended;
    operations->listxattr = list_extended;
    operations->setxattr = set_extended;
    operations->removexattr = remove_extended;
    operations->statfs = get_free_space;
}
