# waitgraph_watch_tests(<target> [<option of waitgraph run>...])
#
# Runs the target's tests under waitgraph. Call it before add_test(NAME ... COMMAND <target>) or
# gtest_discover_tests(<target>).
function(waitgraph_watch_tests target)
  get_property(executable GLOBAL PROPERTY WAITGRAPH_EXECUTABLE)
  # Before 3.29 there is no launcher, but tests use the emulator even in a native build.
  set(property TEST_LAUNCHER)
  if(CMAKE_VERSION VERSION_LESS 3.29)
    set(property CROSSCOMPILING_EMULATOR)
  endif()
  set_property(TARGET ${target} PROPERTY ${property} "${executable}" run ${ARGN} --)
  add_dependencies(${target} waitgraph::cli)
endfunction()
