#include "accounts.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel has 65,535 slots for asynchronous requests. */
#define CROWDED_CALLS 49152
/* When something is short, a VM with less than this part of it is not the cause. */
#define SMALL_PART 32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name;
static account total;
static size_t crowded_files;
static size_t crowded_bytes;

size_t accounts_start(void) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    /* An open file takes two descriptors, and nodes keep up to a quarter; so a quarter is left for other VMs. */
    crowded_files = descriptors.rlim_cur / 4;
    crowded_bytes = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)sysconf(_SC_PAGESIZE);
    return descriptors.rlim_cur;
}

vm_tag vm_of_uid(uid_t uid) {
    vm_tag name;
    (void)snprintf(name.vm, sizeof name.vm, "uid:%u", uid);
    return name;
}

static bool crowds(size_t own, size_t all, size_t limit) {
    return all > limit && own > limit / SMALL_PART;
}

static int compare(const void *a, const void *b) {
    return strcmp(((const account *)a)->name.vm, ((const account *)b)->name.vm);
}

static account *find_or_create(const vm_tag *vm) {
    account key = {.name = *vm};
    account **found = tfind(&key, &by_name, compare);
    account *created = found == NULL ? malloc(sizeof *created) : NULL;
    if (created != NULL) {
        *created = key;
        found = tsearch(created, &by_name, compare);
    }
    if (found == NULL) {
        free(created);
    }
    return found != NULL ? *found : NULL;
}

account *account_open(const vm_tag *vm) {
    pthread_mutex_lock(&lock);
    account *owner = find_or_create(vm);
    errno = owner == NULL ? ENOMEM : EMFILE;
    /* Root is never refused: client stages open as root, for all their VMs. */
    if (owner != NULL && strcmp(vm->vm, "uid:0") != 0 && crowds(owner->open_files, total.open_files, crowded_files)) {
        owner = NULL;
    }
    if (owner != NULL) {
        owner->open_files++;
        total.open_files++;
    }
    pthread_mutex_unlock(&lock);
    return owner;
}

void account_close(account *owner) {
    if (owner != NULL) {
        pthread_mutex_lock(&lock);
        owner->open_files--;
        total.open_files--;
        pthread_mutex_unlock(&lock);
    }
}

bool account_add_call(account *owner, size_t payload_bytes) {
    total.payload_bytes += payload_bytes;
    owner->payload_bytes += payload_bytes;
    return crowds(++owner->calls, ++total.calls, CROWDED_CALLS) ||
           crowds(owner->payload_bytes, total.payload_bytes, crowded_bytes);
}

void account_remove_call(account *owner, size_t payload_bytes) {
    total.calls--;
    owner->calls--;
    total.payload_bytes -= payload_bytes;
    owner->payload_bytes -= payload_bytes;
}
