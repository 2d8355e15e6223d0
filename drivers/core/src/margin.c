/*
 * A neighbour is either still listed at the file when a write is submitted, or in the file when that is read
 * afterwards. So adjacent writes are scanned at the same time, and the later one still sees the bytes of both.
 */
#include "margin.h"

#include "model.h"

/* The device lock may be a spin lock. */
#define MOST_PENDING 4096

typedef struct overlap {
    uint32_t start;
    uint32_t end;
    int64_t write_start; /* Where the write starts, counted from the margin's start. */
} overlap;

/* `start` is where the margin lies in the file, and wraps for one that begins before it. */
static overlap overlap_of(uint64_t start, const ioflow_request *write) {
    int64_t from = ioflow_distance(start, write->offset);
    if (from >= (int64_t)IOFLOW_SCAN_MARGIN || from <= -(int64_t)write->length) {
        return (overlap){0, 0, 0};
    }
    return (overlap){from > 0 ? (uint32_t)from : 0,
                     (uint32_t)ioflow_min((uint64_t)(from + write->length), IOFLOW_SCAN_MARGIN), from};
}

/* Returns the end of what it took. */
static uint32_t overlay(ioflow_margin *margin, uint64_t start, const ioflow_request *write) {
    overlap part = overlap_of(start, write);
    for (uint32_t at = part.start; at < part.end; at++) {
        margin->bytes[at] = write->scan->data[at - part.write_start];
        margin->pending[at] = true;
    }
    return part.end;
}

static bool is_append(const ioflow_request *write) {
    return write->offset >= IOFLOW_SCAN_APPEND;
}

static void shift_in(ioflow_scan *scan, const ioflow_request *append) {
    scan->appended = (uint32_t)ioflow_min((uint64_t)scan->appended + append->length, IOFLOW_SCAN_MARGIN);
    for (uint64_t at = IOFLOW_SCAN_MARGIN - scan->appended; at < IOFLOW_SCAN_MARGIN; at++) {
        uint64_t from = at + append->length;
        scan->before.bytes[at] =
            from < IOFLOW_SCAN_MARGIN ? scan->before.bytes[from] : append->scan->data[from - IOFLOW_SCAN_MARGIN];
        scan->before.pending[at] = true;
    }
}

bool ioflow_margins_take_pending(ioflow_scan *scan) {
    const ioflow_request *request = scan->request;
    size_t seen = 0;
    for (ioflow_link *link = request->handle->file->ordered.next; link != &request->in_file; link = link->next) {
        const ioflow_request *earlier = IOFLOW_CONTAINER(link, ioflow_request, in_file);
        if (++seen > MOST_PENDING) {
            return false;
        }
        if (earlier->scan == NULL || earlier->scan->data == NULL || earlier->verdict != IOFLOW_PASSED ||
            is_append(earlier) != is_append(request)) {
            continue;
        }
        if (is_append(request)) {
            shift_in(scan, earlier);
        } else {
            overlay(&scan->before, request->offset - IOFLOW_SCAN_MARGIN, earlier);
            uint32_t end = overlay(&scan->after, request->offset + request->length, earlier);
            scan->after_length = (uint32_t)ioflow_max(scan->after_length, end);
        }
    }
    return true;
}

static void fill(ioflow_margin *margin, const uint8_t *file, uint32_t length) {
    for (uint32_t at = 0; at < length; at++) {
        margin->stored[at] = file[at];
        margin->bytes[at] = margin->pending[at] ? margin->bytes[at] : file[at];
    }
}

void ioflow_margins_fill(ioflow_scan *scan, const uint8_t *before, const uint8_t *after, uint32_t after_length) {
    fill(&scan->before, before + scan->appended, IOFLOW_SCAN_MARGIN - scan->appended);
    fill(&scan->after, after, after_length);
    scan->after_length = (uint32_t)ioflow_max(scan->after_length, after_length);
}

static bool take_back(ioflow_margin *margin, uint64_t start, const ioflow_request *write) {
    overlap part = overlap_of(start, write);
    bool changed = false;
    for (uint32_t at = part.start; at < part.end; at++) {
        changed = changed || margin->bytes[at] != margin->stored[at];
        margin->bytes[at] = margin->stored[at];
        margin->pending[at] = false;
    }
    return changed;
}

bool ioflow_margins_take_back(ioflow_scan *scan, const ioflow_request *write) {
    const ioflow_request *request = scan->request;
    if (is_append(request) || is_append(write)) {
        return false;
    }
    bool changed = take_back(&scan->before, request->offset - IOFLOW_SCAN_MARGIN, write);
    return take_back(&scan->after, request->offset + request->length, write) || changed;
}
