add_scenarios(misuse O2 misused_locks.cc lawful_locks.cc)
target_link_libraries(scenarios-misuse PRIVATE gomp)
set_target_properties(scenarios-misuse PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
