#include "names.h"

#include "ioflow_directory.h"

#define GUID_LENGTH 36
#define NOWHERE SIZE_MAX

bool ioflow_text_equal(ioflow_text a, ioflow_text b) {
    if (a.length != b.length) {
        return false;
    }
    for (size_t i = 0; i < a.length; i++) {
        if (a.bytes[i] != b.bytes[i]) {
            return false;
        }
    }
    return true;
}

bool ioflow_text_starts_with(ioflow_text text, ioflow_text start) {
    return text.length >= start.length && ioflow_text_equal((ioflow_text){text.bytes, start.length}, start);
}

bool ioflow_is_vm_sid(ioflow_text sid) {
    return ioflow_text_starts_with(sid, (ioflow_text)IOFLOW_TEXT("S-1-5-83-1-"));
}

bool ioflow_is_account_sid(ioflow_text identity) {
    return ioflow_text_starts_with(identity, (ioflow_text)IOFLOW_TEXT("S-1-")) && !ioflow_is_vm_sid(identity);
}

bool ioflow_is_user_sid(ioflow_text identity) {
    return ioflow_text_starts_with(identity, (ioflow_text)IOFLOW_TEXT("S-1-5-21-"));
}

ioflow_text ioflow_text_copy(ioflow_text text, char **space) {
    ioflow_text copy = {*space, text.length};
    for (size_t i = 0; i < text.length; i++) {
        *(*space)++ = text.bytes[i];
    }
    return copy;
}

static uint8_t ascii_upper(uint8_t c) {
    return c >= 'a' && c <= 'z' ? (uint8_t)(c - ('a' - 'A')) : c;
}

static bool is_continuation(uint8_t c) {
    return (c & 0xc0) == 0x80;
}

/* Like NTFS this maps only the Basic Multilingual Plane. A mapping that would change the length is skipped. */
static void upper_in_place(uint8_t *at, size_t left, const ioflow_host *host) {
    if (at[0] < 0x80) {
        at[0] = ascii_upper(at[0]);
    } else if ((at[0] & 0xe0) == 0xc0 && left >= 2 && is_continuation(at[1])) {
        uint32_t upper = host->upper_case(((at[0] & 0x1fU) << 6) | (at[1] & 0x3fU));
        if (upper >= 0x80 && upper < 0x800) {
            at[0] = (uint8_t)(0xc0 | (upper >> 6));
            at[1] = (uint8_t)(0x80 | (upper & 0x3f));
        }
    } else if ((at[0] & 0xf0) == 0xe0 && left >= 3 && is_continuation(at[1]) && is_continuation(at[2])) {
        uint32_t upper = host->upper_case(((at[0] & 0x0fU) << 12) | ((at[1] & 0x3fU) << 6) | (at[2] & 0x3fU));
        if (upper >= 0x800 && upper < 0x10000) {
            at[0] = (uint8_t)(0xe0 | (upper >> 12));
            at[1] = (uint8_t)(0x80 | ((upper >> 6) & 0x3f));
            at[2] = (uint8_t)(0x80 | (upper & 0x3f));
        }
    }
}

ioflow_text ioflow_text_copy_upper(ioflow_text text, const ioflow_host *host, char **space) {
    uint8_t *bytes = (uint8_t *)*space;
    ioflow_text copy = ioflow_text_copy(text, space);
    for (size_t i = 0; i < copy.length; i++) {
        upper_in_place(bytes + i, copy.length - i, host);
    }
    return copy;
}

static bool has_extension(ioflow_text name, ioflow_text extension) {
    if (name.length < extension.length) {
        return false;
    }
    for (size_t i = 0; i < extension.length; i++) {
        if (ascii_upper((uint8_t)name.bytes[name.length - extension.length + i]) != (uint8_t)extension.bytes[i]) {
            return false;
        }
    }
    return true;
}

static bool is_guid(const char *text) {
    for (size_t i = 0; i < GUID_LENGTH; i++) {
        uint8_t c = ascii_upper((uint8_t)text[i]);
        bool dash_here = i == 8 || i == 13 || i == 18 || i == 23;
        if (dash_here ? c != '-' : !((c >= '0' && c <= '9') || (c >= 'A' && c <= 'F'))) {
            return false;
        }
    }
    return true;
}

ioflow_text ioflow_disk_of(ioflow_text file, char **space) {
    static const ioflow_text checkpoints[] = {IOFLOW_TEXT(".AVHDX"), IOFLOW_TEXT(".AVHD")};
    size_t start = file.length;
    while (start > 0 && file.bytes[start - 1] != '/') {
        start--;
    }
    ioflow_text name = {file.bytes + start, file.length - start};
    for (size_t i = 0; i < sizeof checkpoints / sizeof *checkpoints; i++) {
        size_t tail = 1 + GUID_LENGTH + checkpoints[i].length;
        if (name.length <= tail || !has_extension(name, checkpoints[i])) {
            continue;
        }
        const char *mark = name.bytes + name.length - tail;
        if (*mark == '_' && is_guid(mark + 1)) {
            const char *dot = mark + 1 + GUID_LENGTH;
            ioflow_text disk = ioflow_text_copy((ioflow_text){name.bytes, name.length - tail}, space);
            disk.length += ioflow_text_copy((ioflow_text){dot, 1}, space).length;
            disk.length += ioflow_text_copy((ioflow_text){dot + 2, checkpoints[i].length - 2}, space).length;
            return disk;
        }
    }
    return ioflow_text_copy(name, space);
}

bool ioflow_is_disk_image(ioflow_text name) {
    static const ioflow_text extensions[] = {IOFLOW_TEXT(".VHDX"),  IOFLOW_TEXT(".VHD"),  IOFLOW_TEXT(".VHDS"),
                                             IOFLOW_TEXT(".AVHDX"), IOFLOW_TEXT(".AVHD"), IOFLOW_TEXT(".QCOW2"),
                                             IOFLOW_TEXT(".IMG"),   IOFLOW_TEXT(".RAW"),  IOFLOW_TEXT(".VMDK")};
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
        if (has_extension(name, extensions[i])) {
            return true;
        }
    }
    return false;
}

/* A wildcard that can still take more of the name: where the pattern goes on, and where the name then does. */
typedef struct retry {
    size_t pattern;
    size_t name;
    bool whole_folders;
} retry;

static size_t after_character(ioflow_text name, size_t at) {
    do {
        at++;
    } while (at < name.length && is_continuation((uint8_t)name.bytes[at]));
    return at;
}

static bool take_more(retry *crossing, ioflow_text name) {
    while (crossing->pattern != NOWHERE && crossing->name < name.length) {
        crossing->name = after_character(name, crossing->name);
        if (!crossing->whole_folders || name.bytes[crossing->name - 1] == '/') {
            return true;
        }
    }
    return false;
}

/* Only the latest `*` and the latest `**` are ever retried, so there is no recursion and no exponential case. */
bool ioflow_glob_matches(ioflow_text pattern, ioflow_text name) {
    retry star = {NOWHERE, 0, false};
    retry crossing = {NOWHERE, 0, false};
    size_t p = 0;
    size_t n = 0;
    while (p < pattern.length || n < name.length) {
        bool both = p < pattern.length && n < name.length;
        if (p + 1 < pattern.length && pattern.bytes[p] == '*' && pattern.bytes[p + 1] == '*') {
            bool step =
                (p == 0 || pattern.bytes[p - 1] == '/') && p + 2 < pattern.length && pattern.bytes[p + 2] == '/';
            p += step ? 3 : 2;
            crossing = (retry){p, n, step};
            star.pattern = NOWHERE;
        } else if (p < pattern.length && pattern.bytes[p] == '*') {
            star = (retry){++p, n, false};
        } else if (both && pattern.bytes[p] == '?' && name.bytes[n] != '/') {
            p++;
            n = after_character(name, n);
        } else if (both && pattern.bytes[p] == name.bytes[n]) {
            p++;
            n++;
        } else if (star.pattern != NOWHERE && star.name < name.length && name.bytes[star.name] != '/') {
            p = star.pattern;
            n = star.name = after_character(name, star.name);
        } else if (take_more(&crossing, name)) {
            p = crossing.pattern;
            n = crossing.name;
            star.pattern = NOWHERE;
        } else {
            return false;
        }
    }
    return true;
}
