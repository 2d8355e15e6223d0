/*
 * For a host that sees whole volumes, and not one share: which device a file is on, and whose requests a handle
 * carries. The slave sends the directory (docs/stage-api.md). It never changes, so many threads may read it.
 *
 * Paths are UTF-8 with forward slashes: //server/share/... above the SMB client, /Device/Volume/... elsewhere.
 * A NULL directory is an empty one.
 */
#ifndef IOFLOW_DIRECTORY_H
#define IOFLOW_DIRECTORY_H

#include "ioflow_wire.h"

#define IOFLOW_PLACE_LIMIT 256
#define IOFLOW_PLACE_NAME_LIMIT 1024

typedef struct ioflow_directory ioflow_directory;

/* A folder that is one device. */
typedef struct ioflow_place {
    uint64_t key;     /* From the location, in any letter case; so the same after a restart. */
    ioflow_text root; /* In upper case. */
    ioflow_text share;
    ioflow_text location;
    bool disks_only;
} ioflow_place;

typedef struct ioflow_path {
    ioflow_text opened;
    ioflow_text key; /* In upper case, with a checkpoint under the name of its base disk. */
} ioflow_path;

/* What the host knows of an open. Texts that it does not know are empty. */
typedef struct ioflow_opener {
    ioflow_text account; /* A SID. */
    ioflow_text address; /* The SMB client's. */
    ioflow_text tag;     /* The SID that the client stage has named. */
    bool remote;
    /* The host missed the open, so `account` is only that of the process that issued a request. */
    bool late;
} ioflow_opener;

bool ioflow_is_directory_message(const uint8_t *message, size_t length);

/* Any bytes are safe. On success *directory is the caller's to free, and keeps no pointer into the message. */
ioflow_status ioflow_directory_read(const ioflow_host *host, const uint8_t *message, size_t length,
                                    ioflow_directory **directory);
void ioflow_directory_free(const ioflow_host *host, ioflow_directory *directory);

/* NULL past the last one. */
const ioflow_place *ioflow_directory_place(const ioflow_directory *directory, size_t index);

/* The key is written to `space`, which has room for `opened`. */
ioflow_path ioflow_path_of(const ioflow_host *host, ioflow_text opened, char *space);

/* Whether the place is the volume with this key, or a folder on it. Every place is on the empty key. */
bool ioflow_place_is_on(const ioflow_place *place, ioflow_text volume);

bool ioflow_path_is_disk(const ioflow_path *path);

/* The innermost place that governs the file, or NULL. */
const ioflow_place *ioflow_directory_locate(const ioflow_directory *directory, const ioflow_path *path);

/*
 * Above the SMB client every share is a place, declared or not. Its name is written to `space`, which has room for
 * IOFLOW_PLACE_NAME_LIMIT bytes. False for a path that is not a file on a disk share.
 */
bool ioflow_place_of_share(const ioflow_path *path, char *space, ioflow_place *place);

/* Whether the opener is an enrolled host's own account, and so may say which VM it speaks for. */
bool ioflow_directory_trusts(const ioflow_directory *directory, const ioflow_opener *opener);

/* The texts point into the arguments. */
ioflow_header ioflow_directory_header(const ioflow_directory *directory, const ioflow_place *place,
                                      const ioflow_path *path, const ioflow_opener *opener);

bool ioflow_is_vm_sid(ioflow_text sid);

#endif
