/* What lies on each side of a write that is scanned. All under the device lock. */
#ifndef IOFLOW_MARGIN_H
#define IOFLOW_MARGIN_H

#include "ioflow_scan.h"

/* Takes from the file's earlier writes that have not finished. False if there are too many to look through. */
bool ioflow_margins_take_pending(ioflow_scan *scan);

/* Takes the rest from the file. */
void ioflow_margins_fill(ioflow_scan *scan, const uint8_t *before, const uint8_t *after, uint32_t after_length);

/* Puts the file's bytes in the place of those of an earlier write that will not land. True if any differ. */
bool ioflow_margins_take_back(ioflow_scan *scan, const ioflow_request *write);

#endif
