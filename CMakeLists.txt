cmake_minimum_required(VERSION 3.20)
project(ioflow C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Werror)

set(IOFLOW_SANITIZERS "" CACHE STRING "Passed to -fsanitize. The tests are built only when this is set.")
option(IOFLOW_BENCHMARKS "Builds the benchmarks in C, which use the tests' hosts.")
if(IOFLOW_SANITIZERS)
  add_compile_options(-fsanitize=${IOFLOW_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IOFLOW_SANITIZERS})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3>=3.14)

file(GLOB core_sources CONFIGURE_DEPENDS drivers/core/src/*.c)
add_library(ioflow_core STATIC ${core_sources})
target_include_directories(ioflow_core PUBLIC drivers/core/include)
target_compile_options(ioflow_core PRIVATE -ffreestanding -Wpedantic -Wvla)
if(NOT IOFLOW_SANITIZERS)
  # The IO path crosses a dozen small files.
  target_compile_options(ioflow_core PRIVATE -flto)
  target_link_options(ioflow_core INTERFACE -flto -fuse-ld=lld)
endif()

# Callbacks have the signatures that libfuse, pthreads and cmocka give them.
add_library(linux_program INTERFACE)
target_compile_definitions(linux_program INTERFACE _GNU_SOURCE FUSE_USE_VERSION=314)
target_compile_options(linux_program INTERFACE -Wno-unused-parameter)
target_link_libraries(linux_program INTERFACE Threads::Threads)

file(GLOB fuse_sources CONFIGURE_DEPENDS drivers/fuse/*.c)
add_executable(ioflow-fuse ${fuse_sources})
target_link_libraries(ioflow-fuse ioflow_core linux_program PkgConfig::FUSE)

add_executable(ioflow-slow-disk tools/lab/slow-disk/main.c)
target_link_libraries(ioflow-slow-disk linux_program PkgConfig::FUSE)

add_library(ioflow-stepped-clock SHARED tools/lab/stepped-clock/main.c)
target_link_libraries(ioflow-stepped-clock linux_program ${CMAKE_DL_LIBS})

add_library(ioflow-core SHARED tools/simulator/host/host.c)
target_link_libraries(ioflow-core ioflow_core)
set_target_properties(ioflow_core PROPERTIES POSITION_INDEPENDENT_CODE ON)

install(TARGETS ioflow-fuse ioflow-core DESTINATION bin/services)
install(TARGETS ioflow-slow-disk ioflow-stepped-clock DESTINATION bin)

include(drivers/kit/cross.cmake)
include(tests/kernel/wine/substitutes.cmake)

if(IOFLOW_SANITIZERS OR IOFLOW_BENCHMARKS)
  add_subdirectory(tests/drivers)
  add_subdirectory(tests/kernel)
  add_subdirectory(tools/bench/native)
endif()
