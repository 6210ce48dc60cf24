function(add_example name)
  add_executable(${name} ${name}.cc)
  target_compile_options(${name} PRIVATE -g -O0)
  target_link_libraries(${name} PRIVATE Threads::Threads waitgraph::annotations waitgraph_warnings)
endfunction()

add_example(bank)
add_example(layers)
