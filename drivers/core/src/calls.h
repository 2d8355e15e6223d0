/* The seven calls, behind ioflow_control. All [control]. */
#ifndef IOFLOW_CALLS_H
#define IOFLOW_CALLS_H

#include "model.h"
#include "wire.h"

void ioflow_get_queue_info(ioflow_stage *stage, ioflow_writer *reply);
ioflow_status ioflow_get_queue_stats(ioflow_stage *stage, ioflow_reader *fields, ioflow_writer *reply, uint64_t now_ns);

/* Applies the other five, whole or not at all. On failure *failed_call is the culprit's position, from 1. */
ioflow_status ioflow_apply_batch(ioflow_stage *stage, ioflow_reader *fields, ioflow_reader calls, uint32_t *failed_call,
                                 uint64_t now_ns);

#endif
