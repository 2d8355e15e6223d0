# Builds for Windows on Linux, with clang and lld. The target `ioflow-sys` leaves an unsigned driver in windows/.
set(IOFLOW_WDK_INCLUDE "" CACHE PATH "Build against Microsoft's headers and not ours: a folder that has km and shared.")
set(kit ${CMAKE_CURRENT_LIST_DIR})
set(windows ${CMAKE_BINARY_DIR}/windows)
file(MAKE_DIRECTORY ${windows})

# Sets `objects` to those of the sources, compiled with the further arguments.
function(cross_compile label sources)
  set(objects "")
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    set(object ${windows}/${label}-${name}.obj)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${CMAKE_C_COMPILER} -std=c11 -O2 -Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Werror ${ARGN}
              -MD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

function(import_library name module routines)
  string(REPLACE ";" "\n" lines "${routines}")
  file(CONFIGURE OUTPUT ${windows}/${name}.def CONTENT "LIBRARY ${module}\nEXPORTS\n${lines}\n")
  add_custom_command(OUTPUT ${windows}/${name}.lib DEPENDS ${windows}/${name}.def
    COMMAND llvm-dlltool -m i386:x86-64 -d ${windows}/${name}.def -l ${windows}/${name}.lib)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kit}/include/kit/routines.h Directory.Build.props)
file(READ ${kit}/include/kit/routines.h declarations)
string(REGEX MATCHALL "[A-Za-z0-9]+\\(" kernel_routines "${declarations}")
list(TRANSFORM kernel_routines REPLACE "\\(" "")
set(filter_routines ${kernel_routines})
list(FILTER filter_routines INCLUDE REGEX "^Flt")
list(FILTER kernel_routines EXCLUDE REGEX "^Flt|^KeQueryPerformanceCounter")
import_library(filter-manager fltmgr.sys "${filter_routines}")
import_library(hal hal.dll KeQueryPerformanceCounter)
import_library(kernel ntoskrnl.exe "${kernel_routines};memcpy;memset;strlen;__C_specific_handler")

if(IOFLOW_WDK_INCLUDE)
  # Microsoft's headers name each other in any letter case.
  file(GLOB_RECURSE headers ${IOFLOW_WDK_INCLUDE}/km/* ${IOFLOW_WDK_INCLUDE}/shared/*)
  list(TRANSFORM headers REPLACE ".+" "{'type': 'file', 'name': '\\0', 'external-contents': '\\0'}")
  list(JOIN headers ",\n" entries)
  file(CONFIGURE OUTPUT ${windows}/overlay.yaml CONTENT "{'version': 0, 'case-sensitive': 'false', 'roots': [${entries}]}")
  set(declared_by -fms-extensions -fms-compatibility-version=19.16 -ivfsoverlay ${windows}/overlay.yaml -D_AMD64_ -DAMD64
    -D_WIN32_WINNT=0x0A00 -DNTDDI_VERSION=0x0A000004 -I${kit}/standard -isystem ${IOFLOW_WDK_INCLUDE}/km
    -isystem ${IOFLOW_WDK_INCLUDE}/km/crt -isystem ${IOFLOW_WDK_INCLUDE}/shared)
else()
  set(declared_by -ffreestanding -I${kit}/include)
endif()

# No floating point, and frames that suit a stack of a few pages.
set(kernel_mode --target=x86_64-pc-windows-msvc -nostdlibinc -D_KERNEL_MODE -g -gcodeview -fstack-protector-strong
  -fasynchronous-unwind-tables
  -mno-implicit-float -Wframe-larger-than=768 -Wvla ${declared_by} -I${PROJECT_SOURCE_DIR}/drivers/core/include)
cross_compile(core "${core_sources}" ${kernel_mode} -mgeneral-regs-only)
set(driver_objects ${objects})
file(GLOB minifilter_sources CONFIGURE_DEPENDS drivers/minifilter/*.c)
cross_compile(minifilter "${minifilter_sources};${kit}/runtime.c;${kit}/abi.c" ${kernel_mode})
list(APPEND driver_objects ${objects} ${windows}/ioflow.res ${windows}/filter-manager.lib ${windows}/hal.lib ${windows}/kernel.lib)

file(READ Directory.Build.props properties)
string(REGEX MATCH "<Version>([0-9]+)\\.([0-9]+)\\.([0-9]+)" version "${properties}")
add_custom_command(OUTPUT ${windows}/ioflow.res DEPENDS drivers/minifilter/ioflow.rc
  COMMAND llvm-rc -DIOFLOW_MAJOR=${CMAKE_MATCH_1} -DIOFLOW_MINOR=${CMAKE_MATCH_2} -DIOFLOW_PATCH=${CMAKE_MATCH_3}
          -FO ${windows}/ioflow.res -- ${PROJECT_SOURCE_DIR}/drivers/minifilter/ioflow.rc)

add_custom_command(OUTPUT ${windows}/ioflow.sys DEPENDS ${driver_objects}
  COMMAND lld-link /driver /subsystem:native,10.0 /osversion:10.0 /entry:DriverEntry /nodefaultlib /dynamicbase /nxcompat
          /integritycheck /tsaware:no /debug /opt:ref /pdbaltpath:ioflow.pdb /out:${windows}/ioflow.sys ${driver_objects})
add_custom_target(ioflow-sys DEPENDS ${windows}/ioflow.sys)
