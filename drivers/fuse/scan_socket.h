/* Where the slave fetches scans: a second socket, with a connection and a thread for each scan that it runs at once. */
#ifndef IOFLOW_FUSE_SCAN_SOCKET_H
#define IOFLOW_FUSE_SCAN_SOCKET_H

#include <stdint.h>

/* Listens at the control socket's path with ".scan" added. Ends the process on failure. */
void scan_socket_start(const char *control_path);
void scan_socket_remove(void);

/* Under the device lock: a scan is waiting for this hop. */
void scan_socket_offer(void *unused, uint8_t hop);

#endif
