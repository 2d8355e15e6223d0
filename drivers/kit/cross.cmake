# Builds for Windows on Linux, with clang and lld. The target `ioflow-sys` leaves the unsigned drivers in windows/.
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

function(read_routines header variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kit}/include/kit/${header})
  file(READ ${kit}/include/kit/${header} declarations)
  string(REGEX MATCHALL "[A-Za-z0-9]+\\(" routines "${declarations}")
  list(TRANSFORM routines REPLACE "\\(" "")
  set(${variable} ${routines} PARENT_SCOPE)
endfunction()

read_routines(ndis_routines.h ndis_routines)
import_library(ndis ndis.sys "${ndis_routines}")
read_routines(routines.h kernel_routines)
set(filter_routines ${kernel_routines})
list(FILTER filter_routines INCLUDE REGEX "^Flt")
list(FILTER kernel_routines EXCLUDE REGEX "^Flt|^KeQueryPerformanceCounter")
import_library(filter-manager fltmgr.sys "${filter_routines}")
import_library(hal hal.dll KeQueryPerformanceCounter)
import_library(kernel ntoskrnl.exe "${kernel_routines};memcmp;memcpy;memset;strlen;__C_specific_handler")

if(IOFLOW_WDK_INCLUDE)
  # Microsoft's headers name each other in any letter case.
  file(GLOB_RECURSE headers ${IOFLOW_WDK_INCLUDE}/km/* ${IOFLOW_WDK_INCLUDE}/shared/*)
  list(TRANSFORM headers REPLACE ".+" "{'type': 'file', 'name': '\\0', 'external-contents': '\\0'}")
  list(JOIN headers ",\n" entries)
  file(CONFIGURE OUTPUT ${windows}/overlay.yaml CONTENT "{'version': 0, 'case-sensitive': 'false', 'roots': [${entries}]}")
  # One macro of ndis.h pastes its arguments as only MSVC's old preprocessor does.
  file(READ ${IOFLOW_WDK_INCLUDE}/km/ndis.h ndis)
  string(REPLACE "((((0x ## major) << 8) + (0x ## minor)) >= NDIS_MIN_API)" 1 ndis "${ndis}")
  file(WRITE ${windows}/mended/ndis.h "${ndis}")
  set(declared_by -DNDIS630 -isystem ${windows}/mended -fms-extensions -fms-compatibility-version=19.16 -ivfsoverlay ${windows}/overlay.yaml -D_AMD64_ -DAMD64
    -D_WIN32_WINNT=0x0A00 -DNTDDI_VERSION=0x0A000004 -I${kit}/standard -isystem ${IOFLOW_WDK_INCLUDE}/km
    -isystem ${IOFLOW_WDK_INCLUDE}/km/crt -isystem ${IOFLOW_WDK_INCLUDE}/shared)
else()
  set(declared_by -ffreestanding -I${kit}/include)
endif()

# No floating point, and frames that suit a stack of a few pages.
set(kernel_mode --target=x86_64-pc-windows-msvc -nostdlibinc -D_KERNEL_MODE -g -gcodeview -fstack-protector-strong
  -fasynchronous-unwind-tables
  -mno-implicit-float -Wframe-larger-than=768 -Wvla ${declared_by} -I${PROJECT_SOURCE_DIR}/drivers/core/include
  -I${PROJECT_SOURCE_DIR}/drivers/nt)
# Without vector registers clang drops the core's prefetches, unless it may use PREFETCHW, which 64-bit Windows requires.
cross_compile(core "${core_sources}" ${kernel_mode} -mgeneral-regs-only -mprfchw)
set(common_objects ${objects} ${windows}/hal.lib ${windows}/kernel.lib)
file(GLOB nt_sources CONFIGURE_DEPENDS drivers/nt/*.c)
cross_compile(common "${nt_sources};${kit}/runtime.c;${kit}/abi.c;${kit}/ndis_abi.c" ${kernel_mode})
list(APPEND common_objects ${objects})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Directory.Build.props)
file(READ Directory.Build.props properties)
string(REGEX MATCH "<Version>([0-9]+)\\.([0-9]+)\\.([0-9]+)" version "${properties}")
set(version -DIOFLOW_MAJOR=${CMAKE_MATCH_1} -DIOFLOW_MINOR=${CMAKE_MATCH_2} -DIOFLOW_PATCH=${CMAKE_MATCH_3})

function(cross_driver name folder library)
  file(GLOB sources CONFIGURE_DEPENDS drivers/${folder}/*.c)
  cross_compile(${folder} "${sources}" ${kernel_mode})
  list(APPEND objects ${common_objects} ${windows}/${name}.res ${windows}/${library}.lib)
  add_custom_command(OUTPUT ${windows}/${name}.res DEPENDS drivers/${folder}/${name}.rc drivers/nt/version.rc
    COMMAND llvm-rc ${version} -FO ${windows}/${name}.res -- ${PROJECT_SOURCE_DIR}/drivers/${folder}/${name}.rc)
  add_custom_command(OUTPUT ${windows}/${name}.sys DEPENDS ${objects}
    COMMAND lld-link /driver /subsystem:native,10.0 /osversion:10.0 /entry:DriverEntry /nodefaultlib /dynamicbase /nxcompat
            /integritycheck /tsaware:no /debug /opt:ref /pdbaltpath:${name}.pdb /out:${windows}/${name}.sys ${objects})
endfunction()

cross_driver(ioflow minifilter filter-manager)
cross_driver(ioflownet ndis ndis)
add_custom_target(ioflow-sys DEPENDS ${windows}/ioflow.sys ${windows}/ioflownet.sys)
