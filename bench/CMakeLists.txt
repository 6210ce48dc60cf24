add_custom_target(benchmarks)

function(add_benchmark name source)
  add_executable(${name} ${source})
  add_dependencies(benchmarks ${name})
  target_compile_options(${name} PRIVATE -O2 -g)
  target_link_libraries(${name} PRIVATE Threads::Threads waitgraph_warnings)
endfunction()

add_benchmark(locks locks.cc)
add_benchmark(idle_threads idle_threads.cc)
add_benchmark(cluster cluster.cc)
target_link_libraries(cluster PRIVATE libwaitgraph)
