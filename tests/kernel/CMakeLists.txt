# The simulated kernel on Linux, with each driver's unmodified sources as a shared library. Wine's is in wine/.
set(drivers ${PROJECT_SOURCE_DIR}/drivers)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(kernel_code INTERFACE)
target_include_directories(kernel_code INTERFACE ${drivers}/kit/include)
target_compile_options(kernel_code INTERFACE -fshort-wchar)

file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.c sim/ndis/*.c posix/*.c)
list(FILTER sim_sources EXCLUDE REGEX "_main.c$")
add_library(simulated_kernel OBJECT ${sim_sources} machine/server.c)
target_include_directories(simulated_kernel PUBLIC sim sim/ndis posix machine)
target_compile_options(simulated_kernel PUBLIC -Wno-missing-field-initializers)
target_link_libraries(simulated_kernel PUBLIC kernel_code linux_program ${CMAKE_DL_LIBS})

add_library(driver_code INTERFACE)
target_include_directories(driver_code INTERFACE ${drivers}/nt ${drivers}/core/include)
target_compile_options(driver_code INTERFACE -include ${CMAKE_CURRENT_SOURCE_DIR}/posix/exceptions.h -Wno-unknown-pragmas)
target_compile_definitions(driver_code INTERFACE _GNU_SOURCE)
target_link_libraries(driver_code INTERFACE kernel_code)

# An object library for each source, so that a planted bug can replace one.
foreach(folder nt minifilter ndis)
  file(GLOB ${folder}_files CONFIGURE_DEPENDS RELATIVE ${drivers}/${folder} ${drivers}/${folder}/*.c)
  foreach(source ${${folder}_files})
    add_library(${folder}_${source} OBJECT ${drivers}/${folder}/${source})
    target_link_libraries(${folder}_${source} PRIVATE driver_code)
  endforeach()
endforeach()

function(add_driver name folder replaced)
  set(objects ${${folder}_files})
  list(REMOVE_ITEM objects "${replaced}")
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:${folder}_\\0>")
  list(TRANSFORM nt_files REPLACE ".+" "$<TARGET_OBJECTS:nt_\\0>" OUTPUT_VARIABLE shared)
  add_library(${name} MODULE ${objects} ${shared} ${ARGN})
  target_include_directories(${name} PRIVATE ${drivers}/${folder})
  target_link_libraries(${name} driver_code ioflow_core)
  target_link_options(${name} PRIVATE -Wl,-Bsymbolic)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

add_driver(ioflow minifilter "")
add_driver(ioflownet ndis "")

# A program that drivers are loaded into.
function(add_kernel name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} simulated_kernel)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

add_kernel(simulated-machine posix/machine_main.c machine/machine.c machine/workload.c)
add_kernel(simulated-network posix/network_main.c machine/network_machine.c machine/sender.c)

# For the .NET test process, which has no sanitizer.
add_library(fltlib SHARED machine/fltlib.c sim/net.c)
target_include_directories(fltlib PRIVATE sim)
target_link_libraries(fltlib PRIVATE linux_program)
target_compile_options(fltlib PRIVATE -fno-sanitize=all)
target_link_options(fltlib PRIVATE -fno-sanitize=all)

include(planted_bugs.cmake)

add_library(harness OBJECT harness/main.c harness/harness.c)
target_include_directories(harness PUBLIC harness)
target_link_libraries(harness PUBLIC simulated_kernel core_rig)

function(add_driver_tests name folder)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_tests.c)
  add_kernel(${name} ${tests} ${folder}/bench.c ${CMAKE_CURRENT_BINARY_DIR}/${folder}_bugs.c)
  target_include_directories(${name} PRIVATE ${drivers}/${folder} ${drivers}/nt)
  target_link_libraries(${name} harness)
endfunction()

add_driver_tests(kernel-tests minifilter)
add_driver_tests(ndis-tests ndis)

if(IOFLOW_SANITIZERS MATCHES address)
  add_kernel(frame-fuzzer ndis/frame_fuzzer.c)
  target_compile_options(ndis_frame.c PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(ndis_mark.c PRIVATE -fsanitize=fuzzer-no-link)
  target_include_directories(frame-fuzzer PRIVATE ${drivers}/ndis)
  target_link_libraries(frame-fuzzer driver_code ndis_frame.c ndis_mark.c nt_services.c)
  target_link_options(frame-fuzzer PRIVATE -fsanitize=fuzzer)
endif()
