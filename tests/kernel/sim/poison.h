/* Under ASan, touching an object that is poisoned ends the process. */
#pragma once

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define SIM_POISON(Object) ASAN_POISON_MEMORY_REGION(Object, sizeof *(Object))
#define SIM_UNPOISON(Object) ASAN_UNPOISON_MEMORY_REGION(Object, sizeof *(Object))
#else
#define SIM_POISON(Object) ((void)0)
#define SIM_UNPOISON(Object) ((void)0)
#endif
