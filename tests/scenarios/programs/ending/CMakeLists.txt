add_scenarios(ending O2 within_a_process.cc between_processes.cc)
target_link_libraries(scenarios-ending PRIVATE gomp)
set_target_properties(scenarios-ending PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
