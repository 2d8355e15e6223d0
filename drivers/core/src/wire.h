/* Reads and writes the fields of control messages. Running off the end sets a flag and touches nothing. */
#ifndef IOFLOW_WIRE_FIELDS_H
#define IOFLOW_WIRE_FIELDS_H

#include "ioflow_wire.h"

typedef struct ioflow_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
} ioflow_reader;

typedef struct ioflow_writer {
    uint8_t *bytes;
    size_t capacity;
    size_t length;
    bool full;
} ioflow_writer;

uint8_t ioflow_read_u8(ioflow_reader *reader);
uint16_t ioflow_read_u16(ioflow_reader *reader);
uint32_t ioflow_read_u32(ioflow_reader *reader);
uint64_t ioflow_read_u64(ioflow_reader *reader);
ioflow_text ioflow_read_text(ioflow_reader *reader);

/* Takes the next record off `message`, and returns its kind. */
uint16_t ioflow_read_record(ioflow_reader *message, ioflow_reader *fields);

void ioflow_write_u8(ioflow_writer *writer, uint8_t value);
void ioflow_write_u16(ioflow_writer *writer, uint16_t value);
void ioflow_write_u32(ioflow_writer *writer, uint32_t value);
void ioflow_write_u64(ioflow_writer *writer, uint64_t value);
void ioflow_write_text(ioflow_writer *writer, ioflow_text text);

/* Each returns where it began, for ioflow_write_end. */
size_t ioflow_write_message(ioflow_writer *writer);
size_t ioflow_write_record(ioflow_writer *writer, ioflow_record kind);

/* Fills in the length. What did not fit is taken back whole, and the result is false. */
bool ioflow_write_end(ioflow_writer *writer, size_t start);

#endif
