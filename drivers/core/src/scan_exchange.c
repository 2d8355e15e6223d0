/* The slave's side of a scan: the message that answers one, and the reply that hands out the next. */
#include "route.h"
#include "scan.h"

typedef struct exchange {
    uint16_t hop;
    uint32_t device;
    uint64_t id;
    uint8_t answer;
    uint32_t offset;
} exchange;

static void write_scan(ioflow_writer *header, const ioflow_device *device, const ioflow_scan *scan) {
    const ioflow_request *request = scan->request;
    const ioflow_identity *identity = request->handle->identity;
    size_t before = scan->occasion == IOFLOW_ON_WRITE ? (size_t)ioflow_min(request->offset, IOFLOW_SCAN_MARGIN) : 0;
    uint64_t waited_ns = ioflow_min(device->now_ns - request->since_ns, device->settings.hold_limit_ns);
    size_t record = ioflow_write_record(header, IOFLOW_SCAN_TO_DO);
    ioflow_write_u32(header, device->id);
    ioflow_write_u64(header, scan->id);
    ioflow_write_u8(header, (uint8_t)scan->occasion);
    ioflow_write_u8(header, (ioflow_scan_route(request)->strict_hops >> scan->hop) & 1U);
    ioflow_write_u64(header, device->settings.hold_limit_ns - waited_ns);
    ioflow_write_u32(header, scan->length);
    ioflow_write_text(header, identity->vm);
    ioflow_write_text(header, identity->host_as_given);
    ioflow_write_text(header, identity->file_as_opened);
    ioflow_write_text(header, (ioflow_text){(const char *)scan->before.bytes + IOFLOW_SCAN_MARGIN - before, before});
    ioflow_write_text(header, (ioflow_text){(const char *)scan->after.bytes, scan->after_length});
    ioflow_write_end(header, record);
}

static void hand_out(ioflow_device *device, ioflow_scan *scan, uint32_t offset, ioflow_writer *header,
                     ioflow_handout *handout) {
    if (scan != NULL && offset <= scan->length) {
        write_scan(header, device, scan);
        device->host->keep_scan(scan);
        handout->scan = scan;
        handout->data = scan->data + offset;
        handout->data_length = (size_t)ioflow_min(scan->length - offset, IOFLOW_SCAN_CHUNK);
    }
}

static void continue_scan(ioflow_device *device, const exchange *call, ioflow_writer *header, ioflow_handout *handout,
                          uint64_t now_ns) {
    ioflow_device_lock(device, now_ns);
    ioflow_scan *scan = ioflow_scan_find_taken(device, call->id);
    if (call->answer == IOFLOW_ANSWER_NONE) {
        hand_out(device, scan, call->offset, header, handout);
    } else if (scan != NULL) {
        ioflow_scan_answer(device, scan, (ioflow_answer)call->answer);
    }
    ioflow_device_unlock(device);
}

/* The devices take turns, from the one after `last`. */
static void take_next(ioflow_stage *stage, const ioflow_device *last, ioflow_writer *header, ioflow_handout *handout,
                      uint64_t now_ns) {
    const ioflow_link *link = last != NULL ? &last->in_stage : &stage->devices;
    for (uint32_t left = stage->device_count + 1; left != 0 && handout->scan == NULL; left--) {
        link = link->next;
        ioflow_device *device = IOFLOW_CONTAINER(link, ioflow_device, in_stage);
        if (link != &stage->devices && device->has_routed) {
            ioflow_device_lock(device, now_ns);
            hand_out(device, ioflow_scan_take(device, (uint8_t)handout->hop), 0, header, handout);
            ioflow_device_unlock(device);
        }
    }
}

bool ioflow_scan_exchange(ioflow_stage *stage, const uint8_t *message, size_t length,
                          uint8_t header[IOFLOW_SCAN_HEADER_LIMIT], ioflow_handout *handout, uint64_t now_ns) {
    ioflow_reader whole = {message, length, false};
    ioflow_reader fields;
    bool framed = ioflow_read_u32(&whole) == length;
    framed = ioflow_read_record(&whole, &fields) == IOFLOW_SCAN_ANSWER && framed && !whole.failed;
    exchange call;
    call.hop = ioflow_read_u16(&fields);
    call.device = ioflow_read_u32(&fields);
    call.id = ioflow_read_u64(&fields);
    call.answer = ioflow_read_u8(&fields);
    call.offset = ioflow_read_u32(&fields);
    *handout = (ioflow_handout){.hop = call.hop};
    if (!framed || fields.failed || call.hop == 0 || call.hop >= ioflow_hop_count(stage) ||
        call.answer > IOFLOW_ANSWER_FAILED) {
        return false;
    }

    ioflow_writer writer = {.capacity = IOFLOW_SCAN_HEADER_LIMIT};
    writer.bytes = header;
    ioflow_writer prefix = writer;
    ioflow_write_u32(&writer, 0);
    ioflow_device *device = ioflow_device_find(stage, call.device);
    if (device != NULL && call.id != 0) {
        continue_scan(device, &call, &writer, handout, now_ns);
    }
    handout->may_wait = call.id == 0 || call.answer != IOFLOW_ANSWER_NONE;
    if (handout->may_wait) {
        take_next(stage, device, &writer, handout, now_ns);
    }
    handout->header_length = writer.length;
    ioflow_write_u32(&prefix, (uint32_t)(writer.length + handout->data_length));
    return true;
}
