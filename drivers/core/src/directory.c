#include "directory.h"

#include "names.h"

static const ioflow_text this_host = IOFLOW_TEXT(IOFLOW_THIS_HOST);
static const ioflow_text local_system = IOFLOW_TEXT("S-1-5-18");

static ioflow_text part(ioflow_text text, size_t from, size_t to) {
    return (ioflow_text){text.bytes + from, to - from};
}

static size_t next_slash(ioflow_text text, size_t from) {
    while (from < text.length && text.bytes[from] != '/') {
        from++;
    }
    return from;
}

ioflow_path ioflow_path_of(const ioflow_host *host, ioflow_text opened, char *space) {
    size_t name = opened.length;
    while (name > 0 && opened.bytes[name - 1] != '/') {
        name--;
    }
    char *end = space;
    ioflow_text_copy(part(opened, 0, name), &end);
    ioflow_disk_of(opened, &end);
    ioflow_text key = {space, (size_t)(end - space)};
    return (ioflow_path){opened, ioflow_text_copy_upper(key, host, &space)};
}

static bool is_under(ioflow_text key, ioflow_text root) {
    return key.length > root.length && key.bytes[root.length] == '/' && ioflow_text_starts_with(key, root);
}

bool ioflow_place_is_on(const ioflow_place *place, ioflow_text volume) {
    return is_under(place->root, volume) || ioflow_text_equal(place->root, volume);
}

bool ioflow_path_is_disk(const ioflow_path *path) {
    return ioflow_is_disk_image(path->key);
}

const ioflow_place *ioflow_directory_place(const ioflow_directory *directory, size_t index) {
    return directory != NULL && index < directory->place_count ? &directory->places[index] : NULL;
}

const ioflow_place *ioflow_directory_locate(const ioflow_directory *directory, const ioflow_path *path) {
    bool is_disk = ioflow_path_is_disk(path);
    const ioflow_place *innermost = NULL;
    for (size_t i = 0; directory != NULL && i < directory->place_count; i++) {
        const ioflow_place *place = &directory->places[i];
        if ((is_disk || !place->disks_only) && (innermost == NULL || place->root.length > innermost->root.length) &&
            is_under(path->key, place->root)) {
            innermost = place;
        }
    }
    return innermost;
}

bool ioflow_place_of_share(const ioflow_path *path, char *space, ioflow_place *place) {
    static const ioflow_text not_disks[] = {IOFLOW_TEXT("IPC$"), IOFLOW_TEXT("PIPE"), IOFLOW_TEXT("MAILSLOT")};
    size_t server_end = next_slash(path->key, 2);
    size_t share_end = next_slash(path->key, server_end + 1);
    if (share_end >= path->key.length || share_end > IOFLOW_PLACE_NAME_LIMIT) {
        return false;
    }
    for (size_t i = 0; i < sizeof not_disks / sizeof *not_disks; i++) {
        if (ioflow_text_equal(part(path->key, server_end + 1, share_end), not_disks[i])) {
            return false;
        }
    }
    *place =
        (ioflow_place){IOFLOW_HASH_SEED, part(path->key, 0, share_end), {space, share_end}, {space, share_end}, false};
    for (size_t i = 0; i < share_end; i++) {
        bool slash = path->key.bytes[i] == '/';
        space[i] = (char)(slash ? '\\' : path->opened.bytes[i]);
        place->key = ioflow_hash(place->key, (uint8_t)(slash ? '\\' : path->key.bytes[i]));
    }
    return true;
}

const ioflow_listing *ioflow_directory_find(const ioflow_directory *directory, ioflow_index index, ioflow_text text) {
    ioflow_entry *entry = directory != NULL
                              ? ioflow_table_find(&directory->indexes[index], ioflow_hash_text(IOFLOW_HASH_SEED, text))
                              : NULL;
    while (entry != NULL && !ioflow_text_equal(IOFLOW_CONTAINER(entry, ioflow_listing, by_text)->text, text)) {
        entry = ioflow_table_find_next(entry);
    }
    return entry != NULL ? IOFLOW_CONTAINER(entry, ioflow_listing, by_text) : NULL;
}

bool ioflow_directory_trusts(const ioflow_directory *directory, const ioflow_opener *opener) {
    return opener->remote && !opener->late &&
           ioflow_directory_find(directory, IOFLOW_BY_ACCOUNT, opener->account) != NULL;
}

/* Over SMB a host's VMs and its own services all come as its machine account. */
static void attribute_remote(const ioflow_directory *directory, const ioflow_opener *opener, const ioflow_listing *disk,
                             ioflow_header *header) {
    const ioflow_listing *host = NULL;
    header->host = opener->address;
    if (opener->late) {
        header->vm = disk != NULL ? disk->vm : part(opener->account, 0, 0);
        host = disk != NULL ? ioflow_directory_find(directory, IOFLOW_BY_HOST_NAME, disk->host) : NULL;
    } else if (ioflow_directory_trusts(directory, opener)) {
        header->vm = opener->tag.length != 0 ? opener->tag : disk != NULL ? disk->vm : local_system;
        host = ioflow_directory_find(directory, IOFLOW_BY_ACCOUNT, opener->account);
    } else {
        /* Only here is it known which account a user has connected as, so this stage charges users' ceilings. */
        const ioflow_listing *source = ioflow_directory_find(directory, IOFLOW_BY_ADDRESS, opener->address);
        header->host = source != NULL ? source->host : opener->address;
    }
    if (host != NULL) {
        header->host = host->host;
        header->governed_upstream = host->has_client_stage;
    }
}

ioflow_header ioflow_directory_header(const ioflow_directory *directory, const ioflow_place *place,
                                      const ioflow_path *path, const ioflow_opener *opener) {
    const ioflow_listing *disk = ioflow_directory_find(directory, IOFLOW_BY_DISK, path->key);
    ioflow_header header = {opener->account,
                            place->share,
                            part(path->opened, place->root.length + 1, path->opened.length),
                            false,
                            this_host,
                            NULL,
                            0};
    if (opener->remote) {
        attribute_remote(directory, opener, disk, &header);
    } else if (opener->late && disk != NULL &&
               (opener->account.length == 0 || ioflow_text_equal(opener->account, local_system))) {
        /* The kernel issues a VM's disk requests, from no process or from System. */
        header.vm = disk->vm;
    }
    return header;
}
