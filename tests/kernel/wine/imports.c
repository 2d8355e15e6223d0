#include "imports.h"

#include <string.h>
#include <windows.h>

static void take_over(BYTE *image, const IMAGE_IMPORT_DESCRIPTOR *library, HMODULE self) {
    const IMAGE_THUNK_DATA *name = (IMAGE_THUNK_DATA *)(image + library->OriginalFirstThunk);
    for (FARPROC *slot = (FARPROC *)(image + library->FirstThunk); name->u1.AddressOfData != 0; name++, slot++) {
        FARPROC own =
            GetProcAddress(self, (const char *)((IMAGE_IMPORT_BY_NAME *)(image + name->u1.AddressOfData))->Name);
        DWORD protection = 0;
        if (own != NULL && VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection)) {
            *slot = own;
            VirtualProtect(slot, sizeof *slot, protection, &protection);
        }
    }
}

void take_over_imports(const char *driver_name) {
    HMODULE self = NULL;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const char *)take_over,
                       &self);
    BYTE *image = (BYTE *)GetModuleHandleA(driver_name);
    const IMAGE_NT_HEADERS *headers = (IMAGE_NT_HEADERS *)(image + ((IMAGE_DOS_HEADER *)image)->e_lfanew);
    DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *library = (void *)(image + imports); library->Name != 0; library++) {
        if (strcmp((const char *)image + library->Name, "ntoskrnl.exe") == 0) {
            take_over(image, library, self);
        }
    }
}
