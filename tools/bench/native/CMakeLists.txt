add_executable(core-bench core.c)
target_link_libraries(core-bench core_rig)

add_kernel(kernel-bench kernel.c ${PROJECT_SOURCE_DIR}/tests/kernel/minifilter/bench.c
           ${PROJECT_SOURCE_DIR}/tests/kernel/harness/harness.c)
target_include_directories(kernel-bench PRIVATE ${PROJECT_SOURCE_DIR}/tests/kernel/minifilter
                                                ${PROJECT_SOURCE_DIR}/tests/kernel/harness)
target_link_libraries(kernel-bench core_rig)

# The stage with every request sent around the core.
add_executable(ioflow-fuse-bare ${fuse_sources} bare.c)
target_link_libraries(ioflow-fuse-bare ioflow_core linux_program PkgConfig::FUSE)
target_link_options(ioflow-fuse-bare PRIVATE
                    LINKER:--wrap=ioflow_submit,--wrap=ioflow_next,--wrap=ioflow_wake_time_ns,--wrap=ioflow_complete)

add_custom_target(benchmarks DEPENDS core-bench kernel-bench ioflow ioflow-fuse-bare)
