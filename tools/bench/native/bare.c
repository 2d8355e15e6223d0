/* The linker puts these in place of the core's IO path. */
#include <ioflow.h>

bool bare_submit(ioflow_device *device, ioflow_request *request, uint64_t now_ns) __asm__("__wrap_ioflow_submit");
ioflow_request *bare_next(ioflow_device *device, uint64_t now_ns) __asm__("__wrap_ioflow_next");
uint64_t bare_wake_time_ns(const ioflow_device *device) __asm__("__wrap_ioflow_wake_time_ns");
void bare_complete(ioflow_device *device, ioflow_request *request, uint32_t transferred,
                   uint64_t now_ns) __asm__("__wrap_ioflow_complete");

bool bare_submit(ioflow_device *device, ioflow_request *request, uint64_t now_ns) {
    return true;
}

ioflow_request *bare_next(ioflow_device *device, uint64_t now_ns) {
    return NULL;
}

uint64_t bare_wake_time_ns(const ioflow_device *device) {
    return IOFLOW_NEVER;
}

void bare_complete(ioflow_device *device, ioflow_request *request, uint32_t transferred, uint64_t now_ns) {
}
