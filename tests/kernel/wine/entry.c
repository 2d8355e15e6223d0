/* In place of the C library's start-up code, which Wine would not run for a library that a driver imports. */
int DllMainCRTStartup(void *library, unsigned reason, void *reserved);

int DllMainCRTStartup(void *library, unsigned reason, void *reserved) {
    return 1;
}
