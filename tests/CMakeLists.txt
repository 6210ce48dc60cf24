find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(scenarios/programs)
add_subdirectory(chaos)
add_subdirectory(fuzz)
add_subdirectory(shim)
add_subdirectory(software)

# The tests build these as another project would. This lets the linter see them too.
add_library(consumer_sources OBJECT consumer/cache_test.cc consumer/summarise.cc)
set_target_properties(consumer_sources PROPERTIES UNITY_BUILD OFF)
target_link_libraries(consumer_sources PRIVATE waitgraph::annotations waitgraph::waitgraph waitgraph_warnings)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support
  PUBLIC waitgraph_commands GTest::gmock GTest::gtest_main waitgraph_warnings)
target_compile_definitions(test_support
  PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
# The tests themselves do little, and compile several times faster like this.
target_compile_options(test_support PUBLIC -O0)
target_precompile_headers(test_support
  PRIVATE ${PROJECT_SOURCE_DIR}/libwaitgraph/precompiled.h <gmock/gmock.h> <gtest/gtest.h>)
set_target_properties(test_support PROPERTIES UNITY_BUILD ${WAITGRAPH_UNITY_BUILD})

# It tries every schedule of thousands of programs.
set_source_files_properties(unit/analysis/order_search_test.cc PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cc)
file(GLOB scenarios_sources CONFIGURE_DEPENDS scenarios/*.cc)
foreach(suite unit scenarios)
  add_executable(${suite}_test ${${suite}_sources})
  target_link_libraries(${suite}_test PRIVATE test_support)
  target_precompile_headers(${suite}_test REUSE_FROM test_support)
  set_target_properties(${suite}_test PROPERTIES UNITY_BUILD ${WAITGRAPH_UNITY_BUILD})
  # The files of one folder are compiled together.
  set_target_properties(${suite}_test PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${${suite}_sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  gtest_discover_tests(${suite}_test DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 180)
endforeach()
add_dependencies(unit_test idler)
