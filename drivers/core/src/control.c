/* Takes a control message to its call, and frames the reply. */
#include "calls.h"
#include "route.h"

static void write_result(ioflow_writer *reply, const ioflow_stage *stage, ioflow_status status, uint32_t failed_call) {
    size_t record = ioflow_write_record(reply, IOFLOW_RESULT);
    ioflow_write_u32(reply, (uint32_t)status);
    ioflow_write_u32(reply, failed_call);
    ioflow_write_u64(reply, stage->epoch);
    ioflow_write_u64(reply, stage->sequence);
    ioflow_write_end(reply, record);
}

static ioflow_status set_bypass(ioflow_stage *stage, ioflow_reader *fields, uint64_t now_ns) {
    uint8_t on = ioflow_read_u8(fields);
    if (fields->failed || on > 1) {
        return fields->failed ? IOFLOW_MALFORMED : IOFLOW_BAD_VALUE;
    }
    stage->bypassing = on != 0;
    for (ioflow_link *link = stage->devices.next; link != &stage->devices; link = link->next) {
        ioflow_device *device = IOFLOW_CONTAINER(link, ioflow_device, in_stage);
        ioflow_device_lock(device, now_ns);
        device->bypassing = stage->bypassing;
        ioflow_device_unlock(device);
    }
    return IOFLOW_OK;
}

static ioflow_status run(ioflow_stage *stage, ioflow_reader message, ioflow_writer *reply, uint32_t *failed_call,
                         uint64_t now_ns) {
    size_t length = message.left;
    if (length > IOFLOW_MESSAGE_LIMIT || ioflow_read_u32(&message) != length) {
        return IOFLOW_MALFORMED;
    }
    ioflow_reader fields;
    uint16_t kind = ioflow_read_record(&message, &fields);
    if (message.failed) {
        return IOFLOW_MALFORMED;
    }
    switch (kind) {
    case IOFLOW_GET_QUEUE_INFO:
        ioflow_get_queue_info(stage, reply);
        return IOFLOW_OK;
    case IOFLOW_GET_QUEUE_STATS:
        return ioflow_get_queue_stats(stage, &fields, reply, now_ns);
    case IOFLOW_DECLARE_HOPS:
        return ioflow_declare_hops(stage, &fields);
    case IOFLOW_SET_BYPASS:
        return set_bypass(stage, &fields, now_ns);
    case IOFLOW_BATCH:
        return ioflow_apply_batch(stage, &fields, message, failed_call, now_ns);
    default:
        return IOFLOW_UNKNOWN_CALL;
    }
}

size_t ioflow_control(ioflow_stage *stage, const uint8_t *message, size_t length, uint8_t *reply, size_t capacity,
                      uint64_t now_ns) {
    ioflow_writer writer = {.capacity = (size_t)ioflow_min(capacity, IOFLOW_MESSAGE_LIMIT)};
    writer.bytes = reply;
    size_t start = ioflow_write_message(&writer);

    /* The result comes first but is known last, so it is written twice. */
    ioflow_writer result = writer;
    write_result(&writer, stage, IOFLOW_OK, 0);
    uint32_t failed_call = 0;
    ioflow_status status = run(stage, (ioflow_reader){message, length, false}, &writer, &failed_call, now_ns);
    write_result(&result, stage, status, failed_call);
    ioflow_write_end(&writer, start);
    return writer.length;
}

size_t ioflow_write_result(const ioflow_stage *stage, ioflow_status status, uint8_t *reply, size_t capacity) {
    ioflow_writer writer = {.capacity = capacity};
    writer.bytes = reply;
    size_t start = ioflow_write_message(&writer);
    write_result(&writer, stage, status, 0);
    ioflow_write_end(&writer, start);
    return writer.length;
}
