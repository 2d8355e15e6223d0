#include "wire.h"

static const uint8_t *take(ioflow_reader *reader, size_t length) {
    if (reader->failed || length > reader->left) {
        reader->failed = true;
        reader->left = 0;
        return NULL;
    }
    const uint8_t *bytes = reader->at;
    reader->at += length;
    reader->left -= length;
    return bytes;
}

static uint64_t read_integer(ioflow_reader *reader, size_t width) {
    const uint8_t *bytes = take(reader, width);
    uint64_t value = 0;
    for (size_t i = 0; bytes != NULL && i < width; i++) {
        value |= (uint64_t)bytes[i] << (8 * i);
    }
    return value;
}

uint8_t ioflow_read_u8(ioflow_reader *reader) {
    return (uint8_t)read_integer(reader, 1);
}

uint16_t ioflow_read_u16(ioflow_reader *reader) {
    return (uint16_t)read_integer(reader, 2);
}

uint32_t ioflow_read_u32(ioflow_reader *reader) {
    return (uint32_t)read_integer(reader, 4);
}

uint64_t ioflow_read_u64(ioflow_reader *reader) {
    return read_integer(reader, 8);
}

ioflow_text ioflow_read_text(ioflow_reader *reader) {
    size_t length = ioflow_read_u16(reader);
    const uint8_t *bytes = take(reader, length);
    return bytes != NULL ? (ioflow_text){(const char *)bytes, length} : (ioflow_text){"", 0};
}

uint16_t ioflow_read_record(ioflow_reader *message, ioflow_reader *fields) {
    size_t length = ioflow_read_u32(message);
    const uint8_t *bytes = take(message, length >= 6 ? length - 4 : SIZE_MAX);
    *fields = (ioflow_reader){bytes, bytes != NULL ? length - 4 : 0, bytes == NULL};
    return ioflow_read_u16(fields);
}

static void write_integer(ioflow_writer *writer, uint64_t value, size_t width) {
    writer->full = writer->full || width > writer->capacity - writer->length;
    for (size_t i = 0; !writer->full && i < width; i++) {
        writer->bytes[writer->length++] = (uint8_t)(value >> (8 * i));
    }
}

void ioflow_write_u8(ioflow_writer *writer, uint8_t value) {
    write_integer(writer, value, 1);
}

void ioflow_write_u16(ioflow_writer *writer, uint16_t value) {
    write_integer(writer, value, 2);
}

void ioflow_write_u32(ioflow_writer *writer, uint32_t value) {
    write_integer(writer, value, 4);
}

void ioflow_write_u64(ioflow_writer *writer, uint64_t value) {
    write_integer(writer, value, 8);
}

void ioflow_write_text(ioflow_writer *writer, ioflow_text text) {
    uint16_t length = (uint16_t)(text.length < IOFLOW_NAME_LIMIT ? text.length : IOFLOW_NAME_LIMIT);
    ioflow_write_u16(writer, length);
    for (size_t i = 0; i < length; i++) {
        ioflow_write_u8(writer, (uint8_t)text.bytes[i]);
    }
}

size_t ioflow_write_message(ioflow_writer *writer) {
    size_t start = writer->length;
    ioflow_write_u32(writer, 0);
    return start;
}

size_t ioflow_write_record(ioflow_writer *writer, ioflow_record kind) {
    size_t start = ioflow_write_message(writer);
    ioflow_write_u16(writer, (uint16_t)kind);
    return start;
}

bool ioflow_write_end(ioflow_writer *writer, size_t start) {
    if (writer->full) {
        writer->full = false;
        writer->length = start;
        return false;
    }
    ioflow_writer prefix = {writer->bytes + start, 4, 0, false};
    ioflow_write_u32(&prefix, (uint32_t)(writer->length - start));
    return true;
}

void ioflow_write_event(uint8_t message[IOFLOW_EVENT_MESSAGE_LENGTH], uint32_t device, uint32_t events) {
    ioflow_writer writer = {.capacity = IOFLOW_EVENT_MESSAGE_LENGTH};
    writer.bytes = message;
    size_t start = ioflow_write_message(&writer);
    size_t record = ioflow_write_record(&writer, IOFLOW_EVENT);
    ioflow_write_u32(&writer, device);
    ioflow_write_u32(&writer, events);
    ioflow_write_end(&writer, record);
    ioflow_write_end(&writer, start);
}
