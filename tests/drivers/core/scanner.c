#include "scanner.h"

#include <stdlib.h>
#include <string.h>

void write_scan_message(uint8_t message[IOFLOW_SCAN_MESSAGE_LENGTH], const test_scanner *scanner, uint8_t answer,
                        uint32_t offset) {
    ioflow_writer writer = {.capacity = IOFLOW_SCAN_MESSAGE_LENGTH};
    writer.bytes = message;
    ioflow_write_message(&writer);
    size_t record = ioflow_write_record(&writer, IOFLOW_SCAN_ANSWER);
    ioflow_write_u16(&writer, scanner->hop);
    ioflow_write_u32(&writer, scanner->device);
    ioflow_write_u64(&writer, scanner->id);
    ioflow_write_u8(&writer, answer);
    ioflow_write_u32(&writer, offset);
    assert_true(ioflow_write_end(&writer, record) && ioflow_write_end(&writer, 0));
}

static size_t ask_own_stage(void *unused, const uint8_t *message, uint8_t *reply) {
    ioflow_handout handout;
    assert_true(ioflow_scan_exchange(rig.stage, message, IOFLOW_SCAN_MESSAGE_LENGTH, reply, &handout, rig.now_ns));
    if (handout.scan != NULL) {
        memcpy(reply + handout.header_length, handout.data, handout.data_length);
    }
    return handout.header_length + handout.data_length;
}

static void copy_name(char to[64], ioflow_text text) {
    memset(to, 0, 64);
    memcpy(to, text.bytes, ioflow_min(text.length, 63));
}

/* Leaves the margins in `margins`, and the data in `rest`. */
static bool fetch(test_scanner *scanner, uint8_t answer, uint32_t offset, uint8_t *reply, ioflow_text margins[2],
                  ioflow_reader *rest) {
    uint8_t message[IOFLOW_SCAN_MESSAGE_LENGTH];
    write_scan_message(message, scanner, answer, offset);
    size_t length = (scanner->transport != NULL ? scanner->transport : ask_own_stage)(scanner->context, message, reply);
    *rest = (ioflow_reader){reply, length, false};
    scanner->id = 0;
    if (length == 0 || (ioflow_read_u32(rest) == length && rest->left == 0)) {
        return false;
    }
    ioflow_reader fields;
    assert_int_equal(ioflow_read_record(rest, &fields), IOFLOW_SCAN_TO_DO);
    scanner->device = ioflow_read_u32(&fields);
    scanner->id = ioflow_read_u64(&fields);
    scanner->occasion = ioflow_read_u8(&fields);
    scanner->strict = ioflow_read_u8(&fields) != 0;
    scanner->left_ns = ioflow_read_u64(&fields);
    scanner->length = ioflow_read_u32(&fields);
    copy_name(scanner->vm, ioflow_read_text(&fields));
    ioflow_read_text(&fields);
    copy_name(scanner->file, ioflow_read_text(&fields));
    margins[0] = ioflow_read_text(&fields);
    margins[1] = ioflow_read_text(&fields);
    assert_true(!fields.failed && fields.left == 0);
    return true;
}

bool scanner_exchange(test_scanner *scanner, uint8_t answer) {
    uint8_t *reply = malloc(SCAN_REPLY_LIMIT);
    uint8_t *whole = NULL;
    ioflow_text margins[2];
    ioflow_reader data;
    for (uint32_t offset = 0; fetch(scanner, offset == 0 ? answer : SCAN_MORE, offset, reply, margins, &data);) {
        size_t length = margins[0].length + scanner->length + margins[1].length;
        whole = whole != NULL ? whole : malloc(length + 1);
        memcpy(whole + margins[0].length + offset, data.at, data.left);
        offset += (uint32_t)data.left;
        if (offset == scanner->length) {
            memcpy(whole, margins[0].bytes, margins[0].length);
            memcpy(whole + length - margins[1].length, margins[1].bytes, margins[1].length);
            scanner->infected = memmem(whole, length, SIGNATURE, SIGNATURE_LENGTH) != NULL;
            break;
        }
    }
    free(whole);
    free(reply);
    return scanner->id != 0;
}

bool scanner_step(test_scanner *scanner) {
    return scanner_exchange(scanner, scanner->infected ? SCAN_FOUND : SCAN_CLEAN);
}
