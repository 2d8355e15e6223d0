/*
 * The backing files that the kernel knows of. The kernel remembers more files than a process may have open, so a node
 * has a descriptor only while it is pinned, and is otherwise found again by its parent and name.
 */
#ifndef IOFLOW_FUSE_NODES_H
#define IOFLOW_FUSE_NODES_H

#include <fuse_lowlevel.h>
#include <ioflow.h>
#include <pthread.h>
#include <sys/queue.h>

typedef struct node {
    ioflow_file order;                   /* Belongs to the device lock. */
    LIST_HEAD(, lock_owner) lock_owners; /* Belongs to locks.c. */
    pthread_mutex_t lock_owners_lock;
    int descriptor; /* O_PATH. Stays put while the node is pinned. */

    /* These belong to nodes.c. */
    dev_t device;
    ino_t inode;
    struct node *parent;
    char *name;
    uint64_t references; /* The kernel's lookups, children and pins. */
    unsigned pins;
    bool keeps_descriptor;
} node;

/* A path that leads to an open descriptor's file, and no further if that is a symbolic link. */
typedef struct descriptor_path {
    char text[32];
} descriptor_path;

descriptor_path path_of_descriptor(int descriptor);

/* Ends the process if the folder cannot be opened. */
void nodes_start(const char *backing, size_t descriptor_limit);

node *node_of(fuse_ino_t id);

/* NULL, and the request is answered, when the file is gone. */
node *node_pin(fuse_req_t fuse, fuse_ino_t id);
void node_unpin(node *self);

/* The child of a pinned folder, pinned. NULL, with errno set, on failure. */
node *node_look_up(node *parent, const char *name, struct stat *attributes);

/* Answers with the child of a pinned folder; the kernel then owes a forget. */
void node_reply_entry(fuse_req_t fuse, node *parent, const char *name);
void node_forget(node *self, uint64_t lookups);

void node_move(node *self, node *parent, const char *name);

/* For a pinned node that lost its name: it keeps its descriptor, if the budget allows. */
void node_orphan(node *self);

/* Relative to the share. The caller frees it. NULL when out of memory. */
char *node_path(const node *self);

#endif
