add_library(probing_plugin MODULE plugin.c)
# Its dlopen fails after it has been mapped and listed.
add_library(unloadable_plugin MODULE plugin.c)
target_compile_definitions(unloadable_plugin PRIVATE UNLOADABLE)

foreach(level O0 O2)
  add_executable(intrusion-${level} intrusion.c)
  set_target_properties(intrusion-${level} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(intrusion-${level} PRIVATE -g -${level} -fno-optimize-sibling-calls)
  target_compile_definitions(intrusion-${level} PRIVATE
    PROBING_PLUGIN="$<TARGET_FILE:probing_plugin>"
    UNLOADABLE_PLUGIN="$<TARGET_FILE:unloadable_plugin>")
  target_link_libraries(intrusion-${level} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(intrusion-${level} probing_plugin unloadable_plugin)
endforeach()
