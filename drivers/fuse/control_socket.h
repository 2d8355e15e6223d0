/* Carries control messages and events over a Unix socket, for one slave at a time. IO never waits for it. */
#ifndef IOFLOW_FUSE_CONTROL_SOCKET_H
#define IOFLOW_FUSE_CONTROL_SOCKET_H

/* Claims the path, for its owner only. Ends the process if another stage has it. */
void control_socket_bind(const char *path);

/* A slave that can connect knows that the file system is mounted. */
void control_socket_listen(void);

#endif
