foreach(level O0 O2)
  add_scenarios(inference${level} ${level} lock_waits.cc stacks.cc)
  set_target_properties(scenarios-inference${level} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
    ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
endforeach()
