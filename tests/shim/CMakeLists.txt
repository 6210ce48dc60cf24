# The shim's core and evidence as ordinary code under the sanitizers. No libc function is wrapped,
# and fixture.cc stands in for the monitor and for interpose/hooks.cc.
set(shim ${PROJECT_SOURCE_DIR}/interpose)
file(GLOB sources CONFIGURE_DEPENDS
  *.cc ${shim}/platform/*.c ${shim}/platform/*.cc ${shim}/core/*.cc ${shim}/evidence/*.cc)
list(FILTER sources EXCLUDE REGEX "/core/monitor_[a-z]+\\.cc$")

add_executable(shim_test ${sources})
target_link_libraries(shim_test PRIVATE waitgraph_shim_basics GTest::gtest_main)
target_compile_definitions(shim_test PRIVATE SHIM_FILE="$<TARGET_FILE:waitgraph_interpose>")
add_dependencies(shim_test waitgraph_interpose)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(shim_test PRIVATE ${sanitizers})
# The shim copies its callers' frames on purpose, so those must have no red zones.
target_compile_options(shim_test PRIVATE -O0 ${sanitizers}
  "$<$<CXX_COMPILER_ID:GNU>:--param=asan-stack=0>"
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -asan-stack=0>")

set_target_properties(shim_test PROPERTIES
  UNITY_BUILD ${WAITGRAPH_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

gtest_discover_tests(shim_test TEST_PREFIX Shim DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 60)
