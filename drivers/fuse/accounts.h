/* What each VM has of the things that all VMs share here: descriptors, the kernel's request slots, and memory. */
#ifndef IOFLOW_FUSE_ACCOUNTS_H
#define IOFLOW_FUSE_ACCOUNTS_H

#include <stdbool.h>
#include <sys/types.h>

#include "tag.h"

/* Lasts as long as the process. */
typedef struct account {
    vm_tag name;
    size_t open_files; /* Belongs to accounts.c. */
    /* These belong to the device lock. */
    size_t calls;
    size_t payload_bytes;
} account;

/* Raises the process's limit on descriptors as far as it goes, and returns it. */
size_t accounts_start(void);

/* Counts an open file or folder. NULL, with errno set, if memory or the VM's part of the descriptors has run out. */
account *account_open(const vm_tag *vm);
void account_close(account *owner);

vm_tag vm_of_uid(uid_t uid);

/* Under the device lock. True when slots or memory are short, and this VM holds much of them. */
bool account_add_call(account *owner, size_t payload_bytes);
void account_remove_call(account *owner, size_t payload_bytes);

#endif
