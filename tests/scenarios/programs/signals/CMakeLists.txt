add_scenarios(signals O2 signals.cc)
set_target_properties(scenarios-signals PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
