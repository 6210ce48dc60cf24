# These files share names, since no two see each other.
set(CMAKE_UNITY_BUILD OFF)

add_library(scenario_main STATIC scenario.cc)
set_target_properties(scenario_main PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(scenario_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(scenario_main PUBLIC -g -fno-optimize-sibling-calls -UNDEBUG)
# Unoptimised, it would leave a frame pointer for the scenarios that are meant to have none.
target_compile_options(scenario_main PRIVATE -O2)
target_link_libraries(scenario_main
  PUBLIC Threads::Threads waitgraph::annotations waitgraph_warnings ${CMAKE_DL_LIBS})

# One program holds many scenarios, and takes the name of one as its argument.
function(add_scenarios build level)
  add_executable(scenarios-${build} ${ARGN})
  target_compile_options(scenarios-${build} PRIVATE -${level})
  target_link_libraries(scenarios-${build} PRIVATE scenario_main)
endfunction()

set(everywhere locks.cc threads.cc executors.cc harmless.cc processes.cc queues.cc orders.cc
  lifecycles.cc teardown_steps.cc tasks.cc services.cc unusual_processes.cc)
add_scenarios(O0 O0 ${everywhere})
add_scenarios(O2 O2 ${everywhere})
add_scenarios(crowds O0 crowds.cc)
add_scenarios(Og Og locks.cc)
add_scenarios(Os Os locks.cc)
add_scenarios(static O0 locks.cc)
target_link_options(scenarios-static PRIVATE -static)

foreach(sanitizer thread address)
  add_executable(sanitized-${sanitizer} sanitized.cc)
  target_compile_options(sanitized-${sanitizer} PRIVATE -fsanitize=${sanitizer} -g)
  target_link_options(sanitized-${sanitizer} PRIVATE -fsanitize=${sanitizer})
  target_link_libraries(sanitized-${sanitizer} PRIVATE Threads::Threads waitgraph_warnings)
endforeach()

add_library(early_and_late MODULE early_and_late.cc)
target_link_libraries(early_and_late PRIVATE Threads::Threads waitgraph_warnings)

add_executable(suite suite.cc)
target_compile_options(suite PRIVATE -g -O0)
target_link_libraries(suite PRIVATE GTest::gtest_main waitgraph_warnings)

# Hosts and plugins in C. One host is not position-independent.
add_library(annotated_plugin MODULE annotated_plugin.c)
add_executable(annotated_c annotated.c)
add_library(codec_plugin MODULE codec_plugin.c)
add_executable(codec_host codec_host.c)
foreach(turn First Later)
  add_library(leaky_${turn} MODULE leaky_plugin.c)
  target_compile_definitions(leaky_${turn} PRIVATE TAKE=Take${turn})
endforeach()
add_executable(leaky_host leaky_host.c)
foreach(target annotated_plugin annotated_c codec_plugin codec_host leaky_First leaky_Later leaky_host)
  target_compile_options(${target} PRIVATE -g -O2 -Wpedantic)
  target_link_libraries(${target}
    PRIVATE Threads::Threads waitgraph::annotations waitgraph_warnings ${CMAKE_DL_LIBS})
endforeach()
target_compile_options(annotated_c PRIVATE -fno-pie)
target_link_options(annotated_c PRIVATE -no-pie)

# Each framework's scenarios make a program, and a plugin for plugin_host.
function(add_framework name source)
  add_library(objects-${name} OBJECT ${source})
  set_target_properties(objects-${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(objects-${name} PRIVATE -O1)
  target_link_libraries(objects-${name} PUBLIC scenario_main ${ARGN})
  add_executable(scenarios-${name})
  add_library(plugin-${name} MODULE)
  target_link_libraries(scenarios-${name} PRIVATE objects-${name})
  target_link_libraries(plugin-${name} PRIVATE objects-${name})
endfunction()

add_executable(plugin_host plugin_host.c)
target_link_libraries(plugin_host PRIVATE waitgraph_warnings ${CMAKE_DL_LIBS})

find_package(Boost REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(qt5 REQUIRED IMPORTED_TARGET Qt5Core)
pkg_check_modules(qt6 REQUIRED IMPORTED_TARGET Qt6Core)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(python REQUIRED IMPORTED_TARGET python3-embed)
add_framework(qt5 qt.cc PkgConfig::qt5)
add_framework(qt6 qt.cc PkgConfig::qt6)
add_framework(glib glib.cc PkgConfig::glib)
add_framework(python python.cc PkgConfig::python)
add_framework(asio asio.cc Boost::headers)
add_framework(abseil abseil.cc absl::synchronization)
add_framework(postgres postgres.cc PkgConfig::clients)
add_framework(openmp openmp.cc gomp)
add_library(newer_qt SHARED newer_qt.cc)
target_compile_definitions(newer_qt PRIVATE IS_LIBRARY)
add_scenarios(newer-qt O0 newer_qt.cc)
target_link_libraries(scenarios-newer-qt PRIVATE newer_qt)
add_library(qt_6_8 SHARED qt_6_8.cc)
target_compile_definitions(qt_6_8 PRIVATE IS_LIBRARY)
add_scenarios(qt-6.8 O0 qt_6_8.cc)
target_link_libraries(scenarios-qt-6.8 PRIVATE qt_6_8)

# scripts/test puts libdispatch there, since Debian has no package of it.
find_library(dispatch_library dispatch HINTS ${PROJECT_BINARY_DIR}/libdispatch)
find_library(blocks_library BlocksRuntime HINTS ${PROJECT_BINARY_DIR}/libdispatch)
if(dispatch_library AND blocks_library)
  add_framework(dispatch dispatch.cc ${dispatch_library} ${blocks_library})
endif()

# A topic whose programs must each be a process of their own has a folder.
file(GLOB topics CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(topic ${topics})
  cmake_path(GET topic PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
