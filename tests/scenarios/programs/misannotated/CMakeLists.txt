add_scenarios(misannotated O2 misannotated.cc)
set_target_properties(scenarios-misannotated PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
