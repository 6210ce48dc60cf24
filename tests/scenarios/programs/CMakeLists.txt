add_library(scenario_main STATIC scenario.cc)
target_include_directories(scenario_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(scenario_main PUBLIC -g -fno-optimize-sibling-calls -UNDEBUG)
target_link_libraries(scenario_main
  PUBLIC Threads::Threads waitgraph::annotations waitgraph_warnings ${CMAKE_DL_LIBS})

# One program holds many scenarios, and takes the name of one as its argument.
function(add_scenarios build level)
  add_executable(scenarios-${build} ${ARGN})
  target_compile_options(scenarios-${build} PRIVATE -${level})
  target_link_libraries(scenarios-${build} PRIVATE scenario_main)
endfunction()

set(everywhere locks.cc threads.cc executors.cc harmless.cc)
add_scenarios(O0 O0 ${everywhere})
add_scenarios(O2 O2 ${everywhere})
add_scenarios(Og Og locks.cc)
add_scenarios(Os Os locks.cc)
add_scenarios(static O0 locks.cc)
target_link_options(scenarios-static PRIVATE -static)

# Annotations from C, in a program that is not position-independent and in its plugin.
add_library(annotated_plugin MODULE annotated_plugin.c)
add_executable(annotated_c annotated.c)
foreach(target annotated_plugin annotated_c)
  target_compile_options(${target} PRIVATE -g -O2 -Wpedantic)
  target_link_libraries(${target}
    PRIVATE Threads::Threads waitgraph::annotations waitgraph_warnings ${CMAKE_DL_LIBS})
endforeach()
target_compile_options(annotated_c PRIVATE -fno-pie)
target_link_options(annotated_c PRIVATE -no-pie)
