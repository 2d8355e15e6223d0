/*
 * Cancels the calls of callers that were killed.
 *
 * FUSE_INTERRUPT alone can't tell: it comes for any signal, though disk IO must survive all but fatal ones; it comes
 * only once; and it never comes for asynchronous IO. So calls that linger have their callers looked up in /proc.
 */
#ifndef IOFLOW_FUSE_WATCHDOG_H
#define IOFLOW_FUSE_WATCHDOG_H

#include <stdint.h>

void watchdog_start(void);

/* Under the device lock, after a call is listed. */
void watchdog_watch(void);

void watchdog_interrupt(uint64_t unique);

/* Ends the calls that could otherwise wait for ever. */
void watchdog_interrupt_lock_waits(void);

#endif
