pkg_check_modules(tbb REQUIRED IMPORTED_TARGET tbb)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
foreach(level O0 O2)
  add_scenarios(guards-${level} ${level} guards.cc)
  target_compile_options(scenarios-guards-${level} PRIVATE -fPIC)
  target_link_libraries(scenarios-guards-${level}
    PRIVATE PkgConfig::glib PkgConfig::qt6 PkgConfig::tbb absl::synchronization boost_thread)
endforeach()

# The tests build it with libc++. This lets the linter see it.
add_library(readers_source OBJECT readers.cc)
