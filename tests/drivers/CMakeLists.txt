pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(core_rig STATIC core/rig.c core/scanner.c)
target_include_directories(core_rig PUBLIC core ${PROJECT_SOURCE_DIR}/drivers/core/src)
target_link_libraries(core_rig PUBLIC ioflow_core linux_program PkgConfig::CMOCKA)
target_compile_options(core_rig PUBLIC -Wno-missing-field-initializers)

file(GLOB core_tests CONFIGURE_DEPENDS core/*_tests.c)
add_executable(core-tests core/main.c core/workload.c ${core_tests})
target_link_libraries(core-tests core_rig)

add_executable(fuse-tests fuse/passthrough_tests.c)
target_include_directories(fuse-tests PRIVATE ${PROJECT_SOURCE_DIR}/drivers/fuse)
target_link_libraries(fuse-tests linux_program PkgConfig::CMOCKA)

if(IOFLOW_SANITIZERS MATCHES address)
  target_compile_options(ioflow_core PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(control-fuzzer core/control_fuzzer.c)
  target_link_libraries(control-fuzzer core_rig)
  target_link_options(control-fuzzer PRIVATE -fsanitize=fuzzer)
endif()
