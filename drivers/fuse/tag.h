/* How a client stage tells the server stage below it which VM opened a handle (IOFlow, section 5). */
#ifndef IOFLOW_FUSE_TAG_H
#define IOFLOW_FUSE_TAG_H

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

typedef struct vm_tag {
    char vm[256]; /* Terminated. */
} vm_tag;

typedef struct handle_tag {
    vm_tag opener;
    char host[256]; /* Terminated. */
} handle_tag;

/* Sent on the open file. The server stage takes it from root only. */
#define IOFLOW_TAG_HANDLE _IOW('Q', 0x49, handle_tag)

/* Its errors when the server stage has scanned the file and denies the open. No file system gives these for an ioctl.
 */
#define TAG_DETECTED EKEYREJECTED
#define TAG_UNSCANNED EKEYEXPIRED

/* An open flag that means nothing on a regular file. From root it says that the client stage has charged this open. */
#define OPEN_BY_CLIENT_STAGE O_ASYNC

#endif
