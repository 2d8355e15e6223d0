/*
 * A neighbour is either still listed at the file when a write is submitted, or in the file when that is read
 * afterwards. So adjacent writes are scanned at the same time, and the later one still sees the bytes of both.
 */
#include "margin.h"

#include "model.h"

/* The device lock may be a spin lock. */
#define MOST_PENDING 4096

/* `start` is where the margin lies in the file, and wraps for one that begins before it. Returns the end of what it
 * took. */
static uint32_t overlay(ioflow_margin *margin, uint64_t start, const ioflow_request *write) {
    int64_t from = ioflow_distance(start, write->offset);
    if (from >= (int64_t)IOFLOW_SCAN_MARGIN || from <= -(int64_t)write->length) {
        return 0;
    }
    uint32_t end = (uint32_t)ioflow_min((uint64_t)(from + write->length), IOFLOW_SCAN_MARGIN);
    for (int64_t at = from > 0 ? from : 0; at < end; at++) {
        margin->bytes[at] = write->scan->data[at - from];
        margin->pending[at] = true;
    }
    return end;
}

bool ioflow_margins_take_pending(ioflow_scan *scan) {
    const ioflow_request *request = scan->request;
    size_t seen = 0;
    for (ioflow_link *link = request->handle->file->ordered.next; link != &request->in_file; link = link->next) {
        const ioflow_request *earlier = IOFLOW_CONTAINER(link, ioflow_request, in_file);
        if (++seen > MOST_PENDING) {
            return false;
        }
        if (earlier->scan != NULL && earlier->scan->data != NULL && earlier->verdict == IOFLOW_PASSED) {
            overlay(&scan->before, request->offset - IOFLOW_SCAN_MARGIN, earlier);
            uint32_t end = overlay(&scan->after, request->offset + request->length, earlier);
            scan->after_length = (uint32_t)ioflow_max(scan->after_length, end);
        }
    }
    return true;
}

bool ioflow_scan_needs_before(const ioflow_scan *scan) {
    for (size_t at = 0; at < IOFLOW_SCAN_MARGIN; at++) {
        if (!scan->before.pending[at]) {
            return true;
        }
    }
    return false;
}

static void fill(ioflow_margin *margin, const uint8_t *file, uint32_t length) {
    for (uint32_t at = 0; at < length; at++) {
        margin->bytes[at] = margin->pending[at] ? margin->bytes[at] : file[at];
    }
}

void ioflow_margins_fill(ioflow_scan *scan, const uint8_t *before, const uint8_t *after, uint32_t after_length) {
    fill(&scan->before, before, IOFLOW_SCAN_MARGIN);
    fill(&scan->after, after, after_length);
    scan->after_length = (uint32_t)ioflow_max(scan->after_length, after_length);
}
