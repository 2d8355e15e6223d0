# The target `wine-substitutes` leaves fltmgr.sys and fltlib.dll for Wine in windows/, beside the driver.
set(kernel_tests ${PROJECT_SOURCE_DIR}/tests/kernel)
set(mingw --target=x86_64-w64-mingw32 --sysroot=/usr/x86_64-w64-mingw32)
set(substitute ${mingw} -D__USE_MINGW_ANSI_STDIO=0 -mno-stack-arg-probe -Wno-unused-parameter -Wno-missing-field-initializers
  -I${kit}/include -I${kernel_tests}/sim -I${kernel_tests}/machine)

function(link_substitute name)
  add_custom_command(OUTPUT ${windows}/${name} DEPENDS ${objects}
    COMMAND ${CMAKE_C_COMPILER} ${mingw} -fuse-ld=lld -shared -nostdlib -Wl,--export-all-symbols
            -o ${windows}/${name} ${objects} -lmingwex -lmsvcrt -lkernel32 -lws2_32)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${kernel_tests}/sim/*.c ${kernel_tests}/wine/*.c)
cross_compile(fltmgr "${sources};${kernel_tests}/machine/machine.c;${kernel_tests}/machine/workload.c" ${substitute})
# lld exports nothing that an import library also has, so this one has only what is needed.
import_library(waits ntoskrnl.exe "KeAreAllApcsDisabled;KeWaitForSingleObject")
list(APPEND objects ${windows}/waits.lib)
link_substitute(fltmgr.sys)
cross_compile(fltlib "${kernel_tests}/machine/fltlib.c;${kernel_tests}/sim/net.c;${kernel_tests}/wine/entry.c" ${substitute})
link_substitute(fltlib.dll)
add_custom_target(wine-substitutes DEPENDS ${windows}/fltmgr.sys ${windows}/fltlib.dll)
