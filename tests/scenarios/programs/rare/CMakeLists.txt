foreach(level O0 O2)
  add_scenarios(rare-${level} ${level} hangs.cc correct.cc)
  set_target_properties(scenarios-rare-${level} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/scenarios/programs)
endforeach()

add_executable(rare_suite suite.cc)
target_compile_options(rare_suite PRIVATE -g -O1)
target_link_libraries(rare_suite PRIVATE GTest::gtest_main waitgraph_warnings)
