# Finds the libraries that the tool is built from, and says which is too old.
function(too_old what)
  message(FATAL_ERROR "waitgraph needs ${what}. Install that, or use the release's tarball, which "
    "needs only glibc 2.28: see docs/installing.md.")
endfunction()

if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14))
  too_old("GCC 12 or Clang 14 (g++-12 on Ubuntu 22.04, gcc-toolset-12 on RHEL 9)")
endif()
find_package(absl REQUIRED GLOBAL)
if(absl_VERSION VERSION_LESS 20220623)
  too_old("abseil 20220623, and has found ${absl_VERSION}")
endif()
find_package(Boost 1.74 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_library(WAITGRAPH_LIBIBERTY iberty REQUIRED)
pkg_check_modules(headers REQUIRED libpq openssl)  # These two are loaded when an option needs them.

if(WAITGRAPH_GLIBC_ROOT)
  include(${CMAKE_CURRENT_LIST_DIR}/portable/link-in.cmake)
  return()
endif()

pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
if(libdw_libdw_VERSION VERSION_LESS 0.188)
  too_old("elfutils 0.188, and has found ${libdw_libdw_VERSION}")
endif()
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
set(fmt_target fmt::fmt)
set(libdw_target PkgConfig::libdw)
set(hiredis_target PkgConfig::hiredis)
