add_scenarios(wakers O2 unwoken.cc absent_wakers.cc)
target_compile_options(scenarios-wakers PRIVATE -fopenmp)
target_link_libraries(scenarios-wakers PRIVATE gomp)
set_target_properties(scenarios-wakers PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
