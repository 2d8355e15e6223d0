/* Makes the scans of routed files and writes for the core, and reads from the backing file what they need. */
#ifndef IOFLOW_FUSE_SCANS_H
#define IOFLOW_FUSE_SCANS_H

#include <ioflow_scan.h>

#include "files.h"

/* Minus the errno with which a request of this verdict is denied; 0 if it passed. */
int scan_error(ioflow_verdict verdict);

/* Scans the whole file if its handle is routed, and waits for that. Returns 0, or minus an errno. */
int scan_file(fuse_req_t fuse, open_file *file, ioflow_occasion occasion);

/* Under the device lock. A write that is routed gets a scan, which takes over its data. False when out of memory. */
bool scan_prepare_write(call *write);

/* Under the device lock, after the call's submission: the job that its scan needs, if any. */
job *scan_gathering_of(call *self);

void scan_keep(ioflow_scan *core);
void scan_release(ioflow_scan *core);

#endif
