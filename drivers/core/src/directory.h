/* The directory's entries, for its reader and its lookups. */
#ifndef IOFLOW_DIRECTORY_ENTRIES_H
#define IOFLOW_DIRECTORY_ENTRIES_H

#include "ioflow_directory.h"
#include "table.h"

/* Found by a text: a host by its account, an address or its name, and a disk by its path's key. */
typedef struct ioflow_listing {
    ioflow_entry by_text;
    ioflow_text text;
    ioflow_text host;
    ioflow_text vm;
    bool has_client_stage;
} ioflow_listing;

typedef enum ioflow_index {
    IOFLOW_BY_ACCOUNT,
    IOFLOW_BY_ADDRESS,
    IOFLOW_BY_HOST_NAME,
    IOFLOW_BY_DISK,
    IOFLOW_INDEXES
} ioflow_index;

/* One allocation: this, the listings, and then the texts. */
struct ioflow_directory {
    ioflow_table indexes[IOFLOW_INDEXES];
    ioflow_place places[IOFLOW_PLACE_LIMIT];
    size_t place_count;
};

const ioflow_listing *ioflow_directory_find(const ioflow_directory *directory, ioflow_index index, ioflow_text text);

#endif
