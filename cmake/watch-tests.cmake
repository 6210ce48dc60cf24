function(waitgraph_launch_tests_ target)
  get_property(executable GLOBAL PROPERTY WAITGRAPH_EXECUTABLE)
  # Before 3.29 there is no launcher, but tests use the emulator even in a native build.
  set(property TEST_LAUNCHER)
  if(CMAKE_VERSION VERSION_LESS 3.29)
    set(property CROSSCOMPILING_EMULATOR)
  endif()
  set_property(TARGET ${target} PROPERTY ${property} "${executable}" ${ARGN} --)
  add_dependencies(${target} waitgraph::cli)
endfunction()

# waitgraph_watch_tests(<target> [<option of waitgraph run>...])
#
# Runs the target's tests under waitgraph. Call it before add_test(NAME ... COMMAND <target>) or
# gtest_discover_tests(<target>).
function(waitgraph_watch_tests target)
  waitgraph_launch_tests_(${target} run ${ARGN})
endfunction()

# waitgraph_provoke_tests(<target> [<option of waitgraph provoke>...])
#
# The same, but it searches each test for a rare hang.
function(waitgraph_provoke_tests target)
  waitgraph_launch_tests_(${target} provoke ${ARGN})
endfunction()
