/*
 * What the WDK's libraries and compiler give a driver: the stack cookie, the load configuration that shows it to the
 * kernel, and the intrinsic that reads the IRQL.
 */
#include <fltKernel.h>

/* The kernel replaces exactly this value with a random one, and refuses a driver that has another. */
ULONG_PTR __security_cookie = 0x2b992ddfa232;

VOID __security_check_cookie(_In_ ULONG_PTR Cookie);

/* IMAGE_LOAD_CONFIG_DIRECTORY64, as far as its handler table. The linker finds it by this name. */
const struct {
    ULONG Size;
    ULONG Unused[21];
    ULONG_PTR *SecurityCookie;
    ULONG_PTR AlsoUnused[2];
} _load_config_used = {.Size = sizeof _load_config_used, .SecurityCookie = &__security_cookie};

_Use_decl_annotations_
VOID __security_check_cookie(ULONG_PTR Cookie) {
    if (Cookie != __security_cookie) {
        /* __fastfail(FAST_FAIL_STACK_COOKIE_CHECK_FAILURE) */
        __asm__ volatile("int $0x29" : : "c"(2));
    }
}

ULONG64 __readcr8(VOID) {
    ULONG64 Level = 0;
    __asm__ volatile("mov %%cr8, %0" : "=r"(Level));
    return Level;
}
