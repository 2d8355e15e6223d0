# The target `wine-substitutes` leaves fltmgr.sys, fltlib.dll and ndis.sys for Wine in windows/, beside the drivers.
set(kernel_tests ${PROJECT_SOURCE_DIR}/tests/kernel)
set(mingw --target=x86_64-w64-mingw32 --sysroot=/usr/x86_64-w64-mingw32)
set(substitute ${mingw} -D__USE_MINGW_ANSI_STDIO=0 -mno-stack-arg-probe -Wno-unused-parameter -Wno-missing-field-initializers
  -I${kit}/include -I${kernel_tests}/sim -I${kernel_tests}/sim/ndis -I${kernel_tests}/machine)

function(link_substitute name)
  add_custom_command(OUTPUT ${windows}/${name} DEPENDS ${objects}
    COMMAND ${CMAKE_C_COMPILER} ${mingw} -fuse-ld=lld -shared -nostdlib -Wl,--export-all-symbols
            -o ${windows}/${name} ${objects} -lmingwex -lmsvcrt -lkernel32 -lws2_32)
endfunction()

# Sets `objects` to those of the sources that fit the patterns, which are relative to tests/kernel.
function(compile_substitute label)
  list(TRANSFORM ARGN PREPEND ${kernel_tests}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  cross_compile(${label} "${sources}" ${substitute})
  set(objects ${objects} PARENT_SCOPE)
endfunction()

compile_substitute(wine sim/*.c machine/server.c wine/entry.c wine/host.c wine/imports.c)
set(simulation ${objects})

compile_substitute(wine wine/fltmgr.c machine/machine.c machine/workload.c)
# lld exports nothing that an import library also has, so these have only what is needed.
import_library(waits ntoskrnl.exe "KeAreAllApcsDisabled;KeWaitForSingleObject")
list(APPEND objects ${simulation} ${windows}/waits.lib)
# The minifilter reads the IRQL from the processor, so it keeps Wine's spin locks, which leave that at 0.
list(FILTER objects EXCLUDE REGEX spin_locks)
link_substitute(fltmgr.sys)

compile_substitute(wine wine/ndis.c machine/network_machine.c machine/sender.c sim/ndis/*.c)
import_library(devices ntoskrnl.exe "IoCreateDevice;IoDeleteDevice;IoCreateSymbolicLink;IoDeleteSymbolicLink")
list(FILTER simulation INCLUDE REGEX "-(entry|etw|host|imports|net|pool|processes|server|spin_locks|timers|verifier).obj")
list(APPEND objects ${simulation} ${windows}/devices.lib)
link_substitute(ndis.sys)

compile_substitute(wine machine/fltlib.c)
list(APPEND objects ${windows}/wine-net.obj ${windows}/wine-entry.obj)
link_substitute(fltlib.dll)
add_custom_target(wine-substitutes DEPENDS ${windows}/fltmgr.sys ${windows}/fltlib.dll ${windows}/ndis.sys)
