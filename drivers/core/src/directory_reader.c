/* Reads the directory message twice: to check it and add up its size, and then to fill one allocation. */
#include "directory.h"
#include "model.h"
#include "names.h"
#include "wire.h"

/* Bounds the memory that small records can claim. */
#define LISTING_LIMIT 1000000

typedef struct reading {
    const ioflow_host *host;
    ioflow_directory *directory; /* NULL in the first pass. */
    ioflow_listing *listings;
    char *space;
    size_t place_count;
    size_t listing_count;
    bool valid;
} reading;

static ioflow_text read_name(reading *state, ioflow_reader *fields, size_t least, size_t most) {
    ioflow_text text = ioflow_read_text(fields);
    state->valid = state->valid && text.length >= least && text.length <= most;
    return state->directory != NULL ? ioflow_text_copy(text, &state->space) : text;
}

/* Of two listings with one text, the first stands. */
static void list(reading *state, ioflow_index index, ioflow_listing listing) {
    size_t position = state->listing_count++;
    if (state->directory != NULL && listing.text.length != 0 &&
        ioflow_directory_find(state->directory, index, listing.text) == NULL) {
        state->listings[position] = listing;
        ioflow_table_insert(&state->directory->indexes[index], state->host, &state->listings[position].by_text,
                            ioflow_hash_text(IOFLOW_HASH_SEED, listing.text));
    }
}

static void read_place(reading *state, ioflow_reader *fields) {
    ioflow_place place;
    place.disks_only = (ioflow_read_u32(fields) & IOFLOW_PLACE_DISKS_ONLY) != 0;
    place.root = ioflow_read_text(fields);
    place.share = read_name(state, fields, 1, IOFLOW_PLACE_NAME_LIMIT);
    place.location = read_name(state, fields, 1, IOFLOW_PLACE_NAME_LIMIT);
    state->valid = state->valid && place.root.length != 0 && place.root.length <= IOFLOW_NAME_LIMIT &&
                   state->place_count++ < IOFLOW_PLACE_LIMIT;
    if (state->directory != NULL) {
        place.key =
            ioflow_hash_text(IOFLOW_HASH_SEED, ioflow_text_copy_upper(place.location, state->host, &state->space));
        place.root = ioflow_text_copy_upper(place.root, state->host, &state->space);
        state->directory->places[state->directory->place_count++] = place;
    }
}

static void read_host(reading *state, ioflow_reader *fields) {
    ioflow_listing host = {.has_client_stage = (ioflow_read_u32(fields) & IOFLOW_HOST_HAS_CLIENT_STAGE) != 0};
    host.host = read_name(state, fields, 1, IOFLOW_NAME_LIMIT);
    host.text = host.host;
    list(state, IOFLOW_BY_HOST_NAME, host);
    host.text = read_name(state, fields, 0, IOFLOW_NAME_LIMIT);
    list(state, IOFLOW_BY_ACCOUNT, host);
    for (size_t addresses = ioflow_read_u16(fields); addresses > 0 && !fields->failed; addresses--) {
        host.text = read_name(state, fields, 1, IOFLOW_NAME_LIMIT);
        list(state, IOFLOW_BY_ADDRESS, host);
    }
}

static void read_disk(reading *state, ioflow_reader *fields) {
    ioflow_listing disk = {.text = ioflow_read_text(fields)};
    disk.vm = read_name(state, fields, 1, IOFLOW_NAME_LIMIT);
    disk.host = read_name(state, fields, 0, IOFLOW_NAME_LIMIT);
    if (state->directory != NULL) {
        disk.text = ioflow_path_of(state->host, disk.text, state->space).key;
        state->space += disk.text.length;
    }
    list(state, IOFLOW_BY_DISK, disk);
}

/* Entries of a kind that this version does not know are skipped. */
static ioflow_status read_entries(reading *state, ioflow_reader entries) {
    state->valid = true;
    while (entries.left != 0) {
        ioflow_reader fields;
        uint16_t kind = ioflow_read_record(&entries, &fields);
        if (kind == IOFLOW_PLACE) {
            read_place(state, &fields);
        } else if (kind == IOFLOW_ENROLLED_HOST) {
            read_host(state, &fields);
        } else if (kind == IOFLOW_VM_DISK) {
            read_disk(state, &fields);
        }
        if (fields.failed) {
            return IOFLOW_MALFORMED;
        }
        if (!state->valid || state->listing_count > LISTING_LIMIT) {
            return IOFLOW_BAD_VALUE;
        }
    }
    return IOFLOW_OK;
}

static bool read_heading(ioflow_reader *message) {
    size_t length = message->left;
    ioflow_reader fields;
    return length <= IOFLOW_MESSAGE_LIMIT && ioflow_read_u32(message) == length &&
           ioflow_read_record(message, &fields) == IOFLOW_DIRECTORY;
}

bool ioflow_is_directory_message(const uint8_t *message, size_t length) {
    ioflow_reader reader = {message, length, false};
    return read_heading(&reader);
}

ioflow_status ioflow_directory_read(const ioflow_host *host, const uint8_t *message, size_t length,
                                    ioflow_directory **directory) {
    ioflow_reader entries = {message, length, false};
    reading sizes = {.host = host};
    ioflow_status status = read_heading(&entries) ? read_entries(&sizes, entries) : IOFLOW_MALFORMED;
    if (status != IOFLOW_OK) {
        return status;
    }
    /* Each text is kept once, but for a place's location. */
    size_t text_size = length + sizes.place_count * IOFLOW_PLACE_NAME_LIMIT;
    *directory = ioflow_allocate(host, sizeof **directory + sizes.listing_count * sizeof(ioflow_listing) + text_size);
    if (*directory == NULL) {
        return IOFLOW_OUT_OF_MEMORY;
    }
    reading state = {.host = host, .directory = *directory, .listings = (ioflow_listing *)(*directory + 1)};
    state.space = (char *)(state.listings + sizes.listing_count);
    return read_entries(&state, entries);
}

void ioflow_directory_free(const ioflow_host *host, ioflow_directory *directory) {
    for (size_t index = 0; directory != NULL && index < IOFLOW_INDEXES; index++) {
        ioflow_table_free(&directory->indexes[index], host);
    }
    ioflow_free(host, directory);
}
