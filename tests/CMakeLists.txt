find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(scenarios/programs)
add_subdirectory(fuzz)

# The tests build these as another project would. This lets the linter see them too.
add_library(consumer_sources OBJECT consumer/cache_test.cc consumer/summarise.cc)
set_target_properties(consumer_sources PROPERTIES UNITY_BUILD OFF)
target_link_libraries(consumer_sources PRIVATE waitgraph::annotations waitgraph::waitgraph waitgraph_warnings)

add_library(test_support STATIC support/command.cc support/harness.cc support/servers.cc)
target_link_libraries(test_support
  PUBLIC libwaitgraph GTest::gmock GTest::gtest_main waitgraph_warnings)
target_compile_definitions(test_support
  PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
# The tests themselves do little, and compile several times faster like this.
target_compile_options(test_support PUBLIC -O0)

set_source_files_properties(unit/order_search_test.cc PROPERTIES COMPILE_OPTIONS -O2)

foreach(suite unit scenarios)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*_test.cc)
  add_executable(${suite}_test ${sources})
  target_link_libraries(${suite}_test PRIVATE test_support)
  gtest_discover_tests(${suite}_test DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 180)
endforeach()
