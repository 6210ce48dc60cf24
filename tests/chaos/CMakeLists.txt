add_executable(chaos_workload workload.cc)
target_compile_options(chaos_workload PRIVATE -g -O1)
target_link_libraries(chaos_workload PRIVATE Threads::Threads waitgraph_warnings)

# It is static so that the shim is not in it, and does not see its filter being installed.
add_executable(fail_calls fail_calls.c)
target_link_options(fail_calls PRIVATE -static)
target_link_libraries(fail_calls PRIVATE Threads::Threads waitgraph_warnings)

add_executable(soak soak.cc)
target_compile_options(soak PRIVATE -O1)
target_link_libraries(soak PRIVATE scenario_main)

set(chaos python3 ${CMAKE_CURRENT_SOURCE_DIR}/chaos.py ${PROJECT_BINARY_DIR})
add_test(NAME Chaos.Seeds COMMAND ${chaos} --seeds 24)
add_test(NAME Chaos.EachCallFails COMMAND ${chaos} --each-call)
add_test(NAME Chaos.LedgerStaysFlat COMMAND waitgraph run --timeout 240 -- $<TARGET_FILE:soak> soak)
set_tests_properties(Chaos.Seeds Chaos.EachCallFails Chaos.LedgerStaysFlat
  PROPERTIES TIMEOUT 400 COST 100)
