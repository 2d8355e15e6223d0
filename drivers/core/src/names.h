/* Names as Windows treats them: letter case, wildcards, and which disk a file belongs to. */
#ifndef IOFLOW_NAMES_H
#define IOFLOW_NAMES_H

#include "basics.h"

bool ioflow_text_equal(ioflow_text a, ioflow_text b);
bool ioflow_text_starts_with(ioflow_text text, ioflow_text start);

/* These three write at *space, at most the length of their input, and move *space past the result. */
ioflow_text ioflow_text_copy(ioflow_text text, char **space);
ioflow_text ioflow_text_copy_upper(ioflow_text text, const ioflow_host *host, char **space);
/* The file's own name; for a checkpoint, NAME_GUID.avhdx, the name of its base disk, NAME.vhdx. */
ioflow_text ioflow_disk_of(ioflow_text file, char **space);

bool ioflow_is_disk_image(ioflow_text name);

/* Any Windows account but a VM's. */
bool ioflow_is_account_sid(ioflow_text identity);
/* An account of a domain or a machine, which unlike SYSTEM or a VM does not reach a server as its host. */
bool ioflow_is_user_sid(ioflow_text identity);

static inline bool ioflow_is_wildcard(char c) {
    return c == '*' || c == '?';
}

/* `?` is one character and `*` any number, within a folder. `**` crosses folders, and as a whole step may be none. */
bool ioflow_glob_matches(ioflow_text pattern, ioflow_text name);

#endif
