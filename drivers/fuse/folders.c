/* Names: looking up, making, removing, renaming and listing them. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "accounts.h"
#include "credentials.h"
#include "nodes.h"
#include "operations.h"

static void look_up(fuse_req_t fuse, fuse_ino_t parent_id, const char *name) {
    node *parent = node_pin(fuse, parent_id);
    if (parent != NULL) {
        node_reply_entry(fuse, parent, name);
        node_unpin(parent);
    }
}

static void forget(fuse_req_t fuse, fuse_ino_t id, uint64_t lookups) {
    node_forget(node_of(id), lookups);
    fuse_reply_none(fuse);
}

/*
 * The kernel saw no such name, so EEXIST means that another host just made it. ESTALE has the kernel look again,
 * and then open the file or report EEXIST itself, as the caller's flags say.
 */
static void reply_made(fuse_req_t fuse, int result, node *parent, const char *name) {
    if (result == 0) {
        node_reply_entry(fuse, parent, name);
    } else {
        fuse_reply_err(fuse, errno == EEXIST ? ESTALE : errno);
    }
}

/*
 * There is no create operation, so the kernel sends this and then an open. It locks the folder for a create, and
 * one held by a policy would stop every other VM's lookups there.
 */
static void make(fuse_req_t fuse, fuse_ino_t parent_id, const char *name, mode_t mode, dev_t device,
                 const char *target) {
    node *parent = node_pin(fuse, parent_id);
    if (parent == NULL) {
        return;
    }
    credentials_act_as_creator(fuse);
    if (S_ISDIR(mode)) {
        reply_made(fuse, mkdirat(parent->descriptor, name, mode), parent, name);
    } else if (target != NULL) {
        reply_made(fuse, symlinkat(target, parent->descriptor, name), parent, name);
    } else {
        reply_made(fuse, mknodat(parent->descriptor, name, mode, device), parent, name);
    }
    node_unpin(parent);
}

static void make_node(fuse_req_t fuse, fuse_ino_t parent_id, const char *name, mode_t mode, dev_t device) {
    make(fuse, parent_id, name, mode, device, NULL);
}

static void make_folder(fuse_req_t fuse, fuse_ino_t parent_id, const char *name, mode_t mode) {
    make(fuse, parent_id, name, mode | S_IFDIR, 0, NULL);
}

static void make_symbolic_link(fuse_req_t fuse, const char *target, fuse_ino_t parent_id, const char *name) {
    make(fuse, parent_id, name, S_IFLNK, 0, target);
}

static void make_hard_link(fuse_req_t fuse, fuse_ino_t id, fuse_ino_t parent_id, const char *name) {
    node *source = node_pin(fuse, id);
    node *parent = source != NULL ? node_pin(fuse, parent_id) : NULL;
    if (parent != NULL) {
        descriptor_path path = path_of_descriptor(source->descriptor);
        reply_made(fuse, linkat(AT_FDCWD, path.text, parent->descriptor, name, AT_SYMLINK_FOLLOW), parent, name);
    }
    node_unpin(parent);
    node_unpin(source);
}

static void read_link(fuse_req_t fuse, fuse_ino_t id) {
    node *self = node_pin(fuse, id);
    if (self == NULL) {
        return;
    }
    char target[PATH_MAX] = {0};
    if (readlinkat(self->descriptor, "", target, sizeof target - 1) < 0) {
        fuse_reply_err(fuse, errno);
    } else {
        fuse_reply_readlink(fuse, target);
    }
    node_unpin(self);
}

static void remove_name(fuse_req_t fuse, fuse_ino_t parent_id, const char *name, int flags) {
    node *parent = node_pin(fuse, parent_id);
    if (parent == NULL) {
        return;
    }
    struct stat attributes;
    node *child = node_look_up(parent, name, &attributes);
    int error = unlinkat(parent->descriptor, name, flags) == 0 ? 0 : errno;
    if (error == 0 && child != NULL) {
        node_orphan(child);
    }
    node_unpin(child);
    node_unpin(parent);
    fuse_reply_err(fuse, error);
}

static void remove_file(fuse_req_t fuse, fuse_ino_t parent_id, const char *name) {
    remove_name(fuse, parent_id, name, 0);
}

static void remove_folder(fuse_req_t fuse, fuse_ino_t parent_id, const char *name) {
    remove_name(fuse, parent_id, name, AT_REMOVEDIR);
}

static int rename_pinned(node *from, const char *name, node *to, const char *new_name, unsigned flags) {
    struct stat attributes;
    node *moved = node_look_up(from, name, &attributes);
    node *displaced = node_look_up(to, new_name, &attributes);
    int error = renameat2(from->descriptor, name, to->descriptor, new_name, flags) == 0 ? 0 : errno;
    if (error == 0 && displaced != NULL && (flags & RENAME_EXCHANGE) != 0) {
        node_move(displaced, from, name);
    } else if (error == 0 && displaced != NULL) {
        node_orphan(displaced);
    }
    if (error == 0 && moved != NULL) {
        node_move(moved, to, new_name);
    }
    node_unpin(displaced);
    node_unpin(moved);
    return error;
}

static void rename_entry(fuse_req_t fuse, fuse_ino_t from_id, const char *name, fuse_ino_t to_id, const char *new_name,
                         unsigned flags) {
    node *from = node_pin(fuse, from_id);
    node *to = from != NULL ? node_pin(fuse, to_id) : NULL;
    if (to != NULL) {
        fuse_reply_err(fuse, rename_pinned(from, name, to, new_name, flags));
    }
    node_unpin(to);
    node_unpin(from);
}

typedef struct open_folder {
    node *node; /* Pinned. */
    account *owner;
    int descriptor;
} open_folder;

static open_folder *folder_of(const struct fuse_file_info *info) {
    return (open_folder *)(uintptr_t)info->fh;
}

static void close_folder(const open_folder *folder) {
    if (folder->descriptor >= 0) {
        close(folder->descriptor);
    }
    account_close(folder->owner);
    node_unpin(folder->node);
}

static void open_for_listing(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    open_folder opened = {node_pin(fuse, id), NULL, -1};
    if (opened.node == NULL) {
        return;
    }
    vm_tag opener = vm_of_uid(fuse_req_ctx(fuse)->uid);
    opened.owner = account_open(&opener);
    if (opened.owner != NULL) {
        opened.descriptor = open(path_of_descriptor(opened.node->descriptor).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    open_folder *folder = opened.descriptor >= 0 ? malloc(sizeof *folder) : NULL;
    if (folder == NULL) {
        fuse_reply_err(fuse, errno);
    } else {
        *folder = opened;
        info->fh = (uintptr_t)folder;
    }
    if (folder == NULL || fuse_reply_open(fuse, info) != 0) {
        close_folder(&opened);
        free(folder);
    }
}

static void release_folder(fuse_req_t fuse, fuse_ino_t id, struct fuse_file_info *info) {
    close_folder(folder_of(info));
    free(folder_of(info));
    fuse_reply_err(fuse, 0);
}

static void list_folder(fuse_req_t fuse, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *info) {
    char *found = malloc(2 * size);
    ssize_t length = found != NULL && lseek(folder_of(info)->descriptor, offset, SEEK_SET) >= 0
                         ? getdents64(folder_of(info)->descriptor, found, size)
                         : -1;
    if (length < 0) {
        fuse_reply_err(fuse, errno);
        free(found);
        return;
    }
    char *reply = found + size;
    size_t used = 0;
    for (ssize_t at = 0; at < length;) {
        const struct dirent64 *entry = (const struct dirent64 *)(void *)(found + at);
        struct stat attributes = {.st_ino = entry->d_ino, .st_mode = DTTOIF((mode_t)entry->d_type)};
        size_t needed = fuse_add_direntry(fuse, reply + used, size - used, entry->d_name, &attributes, entry->d_off);
        if (needed > size - used) {
            break;
        }
        used += needed;
        at += entry->d_reclen;
    }
    fuse_reply_buf(fuse, reply, used);
    free(found);
}

static void sync_folder(fuse_req_t fuse, fuse_ino_t id, int data_only, struct fuse_file_info *info) {
    reply_outcome(fuse, data_only != 0 ? fdatasync(folder_of(info)->descriptor) : fsync(folder_of(info)->descriptor));
}

void folders_register(struct fuse_lowlevel_ops *operations) {
    operations->lookup = look_up;
    operations->forget = forget;
    operations->mknod = make_node;
    operations->mkdir = make_folder;
    operations->symlink = make_symbolic_link;
    operations->link = make_hard_link;
    operations->readlink = read_link;
    operations->unlink = remove_file;
    operations->rmdir = remove_folder;
    operations->rename = rename_entry;
    operations->opendir = open_for_listing;
    operations->releasedir = release_folder;
    operations->readdir = list_folder;
    operations->fsyncdir = sync_folder;
}
