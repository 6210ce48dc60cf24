foreach(level O0 O2)
  add_scenarios(holders-${level} ${level} holders.cc)
  set_target_properties(scenarios-holders-${level} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
endforeach()
