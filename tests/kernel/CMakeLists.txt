# The simulated kernel on Linux, with the driver's unmodified sources as a shared library. Wine's is in wine/.
set(driver_folder ${PROJECT_SOURCE_DIR}/drivers/minifilter)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(kernel_code INTERFACE)
target_include_directories(kernel_code INTERFACE ${PROJECT_SOURCE_DIR}/drivers/kit/include)
target_compile_options(kernel_code INTERFACE -fshort-wchar)

file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.c posix/*.c)
list(FILTER sim_sources EXCLUDE REGEX "_main.c$")
add_library(simulated_kernel OBJECT ${sim_sources})
target_include_directories(simulated_kernel PUBLIC sim posix machine)
target_compile_options(simulated_kernel PUBLIC -Wno-missing-field-initializers)
target_link_libraries(simulated_kernel PUBLIC kernel_code linux_program ${CMAKE_DL_LIBS})

add_library(driver_code INTERFACE)
target_include_directories(driver_code INTERFACE ${driver_folder} ${PROJECT_SOURCE_DIR}/drivers/core/include)
target_compile_options(driver_code INTERFACE -include ${CMAKE_CURRENT_SOURCE_DIR}/posix/exceptions.h -Wno-unknown-pragmas)
target_compile_definitions(driver_code INTERFACE _GNU_SOURCE)
target_link_libraries(driver_code INTERFACE kernel_code)

# An object library for each source, so that a planted bug can replace one.
file(GLOB driver_sources CONFIGURE_DEPENDS RELATIVE ${driver_folder} ${driver_folder}/*.c)
foreach(source ${driver_sources})
  add_library(minifilter_${source} OBJECT ${driver_folder}/${source})
  target_link_libraries(minifilter_${source} PRIVATE driver_code)
endforeach()

function(add_driver name replaced)
  set(objects ${driver_sources})
  list(REMOVE_ITEM objects "${replaced}")
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:minifilter_\\0>")
  add_library(${name} MODULE ${objects} ${ARGN})
  target_link_libraries(${name} driver_code ioflow_core)
  target_link_options(${name} PRIVATE -Wl,-Bsymbolic)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

add_driver(ioflow "")

add_executable(simulated-machine posix/machine_main.c machine/machine.c machine/workload.c)
target_link_libraries(simulated-machine simulated_kernel)
set_target_properties(simulated-machine PROPERTIES ENABLE_EXPORTS ON)

# For the .NET test process, which has no sanitizer.
add_library(fltlib SHARED machine/fltlib.c sim/net.c)
target_include_directories(fltlib PRIVATE sim)
target_link_libraries(fltlib PRIVATE linux_program)
target_compile_options(fltlib PRIVATE -fno-sanitize=all)
target_link_options(fltlib PRIVATE -fno-sanitize=all)

include(planted_bugs.cmake)

file(GLOB kernel_tests CONFIGURE_DEPENDS minifilter/*.c)
add_executable(kernel-tests ${kernel_tests})
target_include_directories(kernel-tests PRIVATE ${driver_folder} ${PROJECT_SOURCE_DIR}/tests/drivers/core ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kernel-tests simulated_kernel core_rig)
set_target_properties(kernel-tests PROPERTIES ENABLE_EXPORTS ON)
