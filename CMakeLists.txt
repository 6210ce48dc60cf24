cmake_minimum_required(VERSION 3.25)
project(waitgraph VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Explains hangs in Linux programs: who waits for whom, and where")

if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)  # Boost's own CMake package.
endif()

option(WAITGRAPH_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WAITGRAPH_BUILD_TESTS "Build the tests, which need more packages: see scripts/test" OFF)
option(WAITGRAPH_BUILD_FUZZERS "With the tests and Clang, also build the fuzzers: see scripts/check-builds" OFF)
option(WAITGRAPH_INSTALL "Add the rules to install and package it" ${PROJECT_IS_TOP_LEVEL})
option(WAITGRAPH_UNITY_BUILD "Compile each folder as one file, which is several times faster" ON)
option(WAITGRAPH_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# GCC collects its garbage from 128 MiB on, which costs a whole folder a tenth of its time.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=786432>)

find_package(Threads REQUIRED)

# The CLI and the shim find each other by these paths, in the build tree and wherever installed.
set(WAITGRAPH_SHIM_DIR lib/waitgraph)
set(WAITGRAPH_CLI_FROM_SHIM ../../bin/waitgraph)
set(WAITGRAPH_SHIM_FROM_CLI ../${WAITGRAPH_SHIM_DIR}/libwaitgraph_interpose.so)

add_library(waitgraph_warnings INTERFACE)
target_compile_options(waitgraph_warnings
  INTERFACE -Wall -Wextra -Wconversion -Wno-missing-field-initializers
            $<$<BOOL:${WAITGRAPH_WERROR}>:-Werror>)

add_subdirectory(interpose)
add_subdirectory(libwaitgraph)
add_subdirectory(cli)

set_property(GLOBAL PROPERTY WAITGRAPH_EXECUTABLE ${PROJECT_BINARY_DIR}/bin/waitgraph)
include(cmake/watch-tests.cmake)
if(WAITGRAPH_INSTALL)
  include(cmake/install.cmake)
endif()

if(WAITGRAPH_BUILD_EXAMPLES OR WAITGRAPH_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(WAITGRAPH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
