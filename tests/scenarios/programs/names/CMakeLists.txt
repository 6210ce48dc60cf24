# The second unit has the only description of a class that the first one uses.
foreach(level O0 O2)
  add_executable(shapes-${level} shapes.cc journal.cc)
  target_compile_options(shapes-${level} PRIVATE -${level})
  target_link_options(shapes-${level} PRIVATE LINKER:--build-id)
  target_link_libraries(shapes-${level} PRIVATE scenario_main)
endforeach()
