# Drivers with one bug each, made from the real sources. The named test must fail on each, and say why.

function(plant name sanitizer test finding source right wrong)
  if(NOT IOFLOW_SANITIZERS MATCHES ${sanitizer})
    return()
  endif()
  file(READ ${PROJECT_SOURCE_DIR}/drivers/${folder}/${source} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/drivers/${folder}/${source})
  string(REPLACE "${right}" "${wrong}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "${source} no longer has the code that ${name} changes: ${right}")
  endif()
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.new "${planted}")
  configure_file(${CMAKE_CURRENT_BINARY_DIR}/${name}.new ${name}.c COPYONLY)
  add_driver(${name} ${folder} ${source} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_compile_options(${name} PRIVATE -w)
  set(planted_bugs "${planted_bugs}{\"${name}\", \"${test}\", \"${finding}\"},\n" PARENT_SCOPE)
endfunction()

# Leaves the bugs planted since the last call in FOLDER_bugs.c, for that driver's tests.
macro(list_planted_bugs driver)
  file(CONFIGURE OUTPUT ${folder}_bugs.c CONTENT
    "#include \"harness.h\"\nconst char DriverName[] = \"${driver}\";\nconst PLANTED_BUG PlantedBugs[] = {\n${planted_bugs}{NULL}};\n")
  set(planted_bugs "")
endmacro()

set(folder minifilter)
set(held a_held_request_goes_down_when_it_is_due_and_another_vm_does_not_wait)
set(cancelled a_cancelled_request_ends_at_once_and_never_reaches_the_disk)
set(complete "FltCompletePendedPreOperation(Data, IofCompleteWith(Data, STATUS_CANCELLED), NULL);")

plant(planted_lookup_at_dispatch_level address the_never_delay_list_passes_a_full_queue_and_is_counted_by_reason
  "wrong IRQL: FltGetStreamHandleContext at 2" transfer.c "KeGetCurrentIrql() > APC_LEVEL ||" "")
plant(planted_irql_left_raised address ${held}
  "wrong IRQL" queue.c "KeReleaseSpinLock(&Device->Lock, Device->LockIrql);" "KeReleaseSpinLock(&Device->Lock, DISPATCH_LEVEL);")
plant(planted_pool_leak address ${held}
  "leaked pool block" path.c "IofFree((PVOID)Path->opened.bytes);" "")
plant(planted_context_leak address ${held}
  "leaked context" handle.c "FltReleaseContext(Handle->Volume);" "")
plant(planted_file_name_leak address ${held}
  "leaked file name" path.c "FltReleaseFileNameInformation(Information);" "")
plant(planted_double_completion address ${cancelled}
  "double completion" pending.c "${complete}" "${complete} FltCompletePendedPreOperation(Data, FLT_PREOP_COMPLETE, NULL);")
plant(planted_call_after_completion address ${cancelled}
  "use after completion" pending.c "${complete}" "${complete} FltIsOperationSynchronous(Data);")
plant(planted_write_after_completion address ${cancelled}
  "use-after-poison" pending.c "${complete}" "${complete} Data->IoStatus.Information = 0;")
plant(planted_unload_with_io_pending address unloading_sends_down_what_is_held_and_leaves_what_is_below
  "unload with IO pending" volume.c "if (Volume != NULL) {" "Volume = NULL; if (FALSE) {")
plant(planted_thread_left_running address ${held}
  "leaked thread" release.c "(VOID) ZwWaitForSingleObject(IofRelease.Threads[Index], FALSE, NULL);" "")
plant(planted_unlocked_buffer address a_held_write_from_a_users_buffer_reaches_the_disk_whole
  "without being locked" pending.c "IofHasBareBuffer(Request) &&" "FALSE &&")
plant(planted_unguarded_copy address the_port_survives_buffers_that_fault_or_are_missing_short_or_misaligned
  "SEGV" platform.c "__try {" "{")
plant(planted_write_lost_at_cleanup address cleanup_sends_its_own_handles_writes_down_first_and_no_others
  "WentDown" create.c "if (ReadAcquire(&Handle->Pended) != 0" "if (FALSE")
plant(planted_leak_when_a_call_fails address each_call_that_can_fail_fails_in_turn_and_no_request_is_lost_nor_anything_leaked
  "leaked context" handle.c "FltReleaseContext(Volume);" "")
plant(planted_write_from_the_callers_buffer address what_reaches_the_disk_is_what_was_scanned_though_its_owner_changes_the_buffer
  "Holds" queue.c "IofScanSwapBuffer(Request->Core.scan, Data);" "")
plant(planted_data_race thread cancel_cleanup_teardown_and_unload_race_with_release
  "data race" pending.c "IofQueueLock(Device);\n    Device->ThreadsBelow--;" "Device->ThreadsBelow--;\n    IofQueueLock(Device);")
list_planted_bugs(ioflow)

set(folder ndis)
set(held a_held_packet_goes_down_when_it_is_due_and_another_vm_does_not_wait)
set(marked marks_reach_the_miniport_and_the_senders_packet_comes_back_as_it_was)
set(paused a_pause_returns_what_is_held_refuses_what_comes_and_keeps_the_rules)
set(complete "NdisFSendNetBufferListsComplete(Module->Filter, Lists, NDIS_SEND_COMPLETE_FLAGS_DISPATCH_LEVEL);")

plant(planted_packet_kept_over_a_pause address ${paused}
  "a pause never ends" module.c "IofPacketsWithdraw(Module, NULL, NULL, NDIS_STATUS_PAUSED);" "")
plant(planted_pause_with_packets_below address a_pause_waits_for_what_is_below
  "a pause ends with packets outstanding" module.c "ReadAcquire(&Module->Busy) != 0" "FALSE")
plant(planted_packet_completed_twice address ${paused}
  "double completion" queue.c "${complete}" "${complete} ${complete}")
plant(planted_false_dispatch_flag address ${held}
  "wrong IRQL" send.c "&Arrivals.Passed, Flags)" "&Arrivals.Passed, NDIS_SEND_FLAGS_DISPATCH_LEVEL)")
plant(planted_offloaded_checksum_adjusted address ${marked}
  "its IPv4 checksum" mark.c "!Edit->AdapterSumsHeader" "TRUE")
plant(planted_ecn_cleared address ${marked}
  "more than its marks differ" mark.c "(Ip[1] & 0x3f)" "(Ip[1] & 0xf)")
plant(planted_unreported_drop address packets_past_the_queues_size_or_the_hold_limit_are_dropped_and_counted
  "not told of a drop" queue.c "IofReportDrop(Module, List);" "")
plant(planted_packet_race thread pause_cancel_disconnect_detach_and_unload_race_with_sends
  "data race" send.c "IofQueueLock(Module);\n    for (; Lists" "Module->NowNs = IofNowNs();\n    IofQueueLock(Module);\n    for (; Lists")
list_planted_bugs(ioflownet)
