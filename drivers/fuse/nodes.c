#include "nodes.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_inode;
static node root;
/* Folders and nameless files keep their descriptors, up to a quarter of the process's limit. */
static size_t keep_budget;

descriptor_path path_of_descriptor(int descriptor) {
    descriptor_path path;
    (void)snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static int compare(const void *left, const void *right) {
    const node *a = left;
    const node *b = right;
    if (a->inode != b->inode) {
        return a->inode < b->inode ? -1 : 1;
    }
    return (a->device > b->device) - (a->device < b->device);
}

void nodes_start(const char *backing, size_t descriptor_limit) {
    keep_budget = descriptor_limit / 4;
    struct stat attributes;
    root.descriptor = open(backing, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root.descriptor < 0 || fstat(root.descriptor, &attributes) != 0) {
        err(1, "cannot open the backing folder %s", backing);
    }
    root.device = attributes.st_dev;
    root.inode = attributes.st_ino;
    root.references = UINT64_MAX / 2;
    root.pins = 1;
    tsearch(&root, &by_inode, compare);
}

node *node_of(fuse_ino_t id) {
    return id == FUSE_ROOT_ID ? &root : (node *)(uintptr_t)id;
}

static void keep_descriptor(node *self) {
    if (!self->keeps_descriptor && keep_budget > 0) {
        self->keeps_descriptor = true;
        keep_budget--;
    }
}

/* Closing can be slow (it may free a large deleted file), so it happens outside the lock. */
static void release(node *self, uint64_t references, unsigned pins) {
    while (self != NULL) {
        int descriptor = -1;
        pthread_mutex_lock(&lock);
        self->references -= references;
        self->pins -= pins;
        bool last = self->references == 0;
        if (last || (self->pins == 0 && !self->keeps_descriptor)) {
            descriptor = self->descriptor;
            self->descriptor = -1;
        }
        if (last) {
            keep_budget += self->keeps_descriptor ? 1 : 0;
            tdelete(self, &by_inode, compare);
        }
        pthread_mutex_unlock(&lock);
        if (descriptor >= 0) {
            close(descriptor);
        }
        if (!last) {
            return;
        }
        node *parent = self->parent;
        free(self->name);
        free(self);
        self = parent;
        references = 1;
        pins = 0;
    }
}

void node_unpin(node *self) {
    int error = errno;
    release(self, 1, 1);
    errno = error;
}

void node_forget(node *self, uint64_t lookups) {
    release(self, lookups, 0);
}

/* Under the lock. Returns the descriptor if the node had one already, for the caller to close. */
static int pin_with(node *self, int descriptor) {
    self->references++;
    self->pins++;
    if (self->descriptor >= 0) {
        return descriptor;
    }
    self->descriptor = descriptor;
    return -1;
}

static int open_child(const node *parent, const char *name, struct stat *attributes) {
    int descriptor = openat(parent->descriptor, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor >= 0 && fstat(descriptor, attributes) != 0) {
        int error = errno;
        close(descriptor);
        errno = error;
        return -1;
    }
    return descriptor;
}

/* Gives a descriptor to the outermost node on the way to `target` that lacks one. NULL, with errno set, on failure. */
static node *pin_one_step(node *target) {
    pthread_mutex_lock(&lock);
    node *self = target;
    while (self->descriptor < 0 && self->parent->descriptor < 0) {
        self = self->parent;
    }
    if (self->descriptor >= 0) {
        pin_with(self, -1);
        pthread_mutex_unlock(&lock);
        return self;
    }
    node *parent = self->parent;
    char *name = strdup(self->name);
    pin_with(parent, -1);
    self->references++;
    pthread_mutex_unlock(&lock);

    struct stat found;
    int descriptor = name != NULL ? open_child(parent, name, &found) : -1;
    /* ESTALE makes the kernel look the path up again. */
    int error = descriptor >= 0 || errno == ENOENT ? ESTALE : errno;
    bool same = descriptor >= 0 && found.st_ino == self->inode && found.st_dev == self->device;
    if (same) {
        pthread_mutex_lock(&lock);
        descriptor = pin_with(self, descriptor);
        pthread_mutex_unlock(&lock);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    free(name);
    node_unpin(parent);
    release(self, 1, 0);
    errno = error;
    return same ? self : NULL;
}

node *node_pin(fuse_req_t fuse, fuse_ino_t id) {
    node *target = node_of(id);
    node *reached = pin_one_step(target);
    while (reached != NULL && reached != target) {
        node *ancestor = reached;
        reached = pin_one_step(target);
        node_unpin(ancestor);
    }
    if (reached == NULL) {
        fuse_reply_err(fuse, errno);
    }
    return reached;
}

/* Under the lock. Returns the old parent, whose reference the caller drops. */
static node *rename_node(node *self, node *parent, const char *name) {
    /* Renames made behind our back could otherwise tie the tree into a loop. */
    const node *ancestor = parent;
    while (ancestor != self && ancestor->parent != NULL) {
        ancestor = ancestor->parent;
    }
    if (ancestor == self) {
        return NULL;
    }
    char *copy = self->parent == parent && strcmp(self->name, name) == 0 ? NULL : strdup(name);
    if (copy == NULL) {
        return NULL;
    }
    node *old_parent = self->parent;
    free(self->name);
    self->name = copy;
    self->parent = parent;
    parent->references++;
    return old_parent;
}

static node *find_or_create(node *parent, const char *name, const struct stat *attributes) {
    node key = {.device = attributes->st_dev, .inode = attributes->st_ino, .descriptor = -1, .parent = parent};
    node **found = tfind(&key, &by_inode, compare);
    if (found != NULL) {
        return *found;
    }
    node *self = malloc(sizeof *self);
    key.name = strdup(name);
    if (self != NULL && key.name != NULL) {
        *self = key;
        ioflow_file_initialize(&self->order);
        pthread_mutex_init(&self->lock_owners_lock, NULL);
        if (tsearch(self, &by_inode, compare) != NULL) {
            parent->references++;
            return self;
        }
    }
    free(key.name);
    free(self);
    return NULL;
}

node *node_look_up(node *parent, const char *name, struct stat *attributes) {
    int descriptor = open_child(parent, name, attributes);
    if (descriptor < 0) {
        return NULL;
    }
    node *old_parent = NULL;
    pthread_mutex_lock(&lock);
    node *self = find_or_create(parent, name, attributes);
    if (self != NULL) {
        descriptor = pin_with(self, descriptor);
        old_parent = rename_node(self, parent, name);
        if (S_ISDIR(attributes->st_mode)) {
            keep_descriptor(self);
        }
    }
    pthread_mutex_unlock(&lock);
    if (descriptor >= 0) {
        close(descriptor);
    }
    release(old_parent, 1, 0);
    errno = ENOMEM;
    return self;
}

/* Nothing is cached, since other hosts change the backing folder too. */
void node_reply_entry(fuse_req_t fuse, node *parent, const char *name) {
    struct fuse_entry_param entry = {0};
    node *self = node_look_up(parent, name, &entry.attr);
    if (self == NULL) {
        fuse_reply_err(fuse, errno);
        return;
    }
    /* The pin's reference becomes the kernel's. */
    release(self, 0, 1);
    entry.ino = self == &root ? FUSE_ROOT_ID : (uintptr_t)self;
    if (fuse_reply_entry(fuse, &entry) != 0) {
        node_forget(self, 1);
    }
}

void node_move(node *self, node *parent, const char *name) {
    pthread_mutex_lock(&lock);
    node *old_parent = rename_node(self, parent, name);
    pthread_mutex_unlock(&lock);
    release(old_parent, 1, 0);
}

void node_orphan(node *self) {
    pthread_mutex_lock(&lock);
    keep_descriptor(self);
    pthread_mutex_unlock(&lock);
}

char *node_path(const node *self) {
    pthread_mutex_lock(&lock);
    size_t end = 0;
    for (const node *step = self; step->parent != NULL; step = step->parent) {
        end += strlen(step->name) + 1;
    }
    char *path = calloc(1, end + 1);
    for (const node *step = self; path != NULL && step->parent != NULL; step = step->parent) {
        size_t length = strlen(step->name);
        path[--end] = step == self ? '\0' : '/';
        end -= length;
        memcpy(path + end, step->name, length);
    }
    pthread_mutex_unlock(&lock);
    return path;
}
