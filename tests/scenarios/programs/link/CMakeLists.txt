add_executable(confined confined.c)
target_compile_options(confined PRIVATE -g -O1)
target_compile_definitions(confined PRIVATE _GNU_SOURCE)
target_link_libraries(confined PRIVATE Threads::Threads waitgraph_warnings ${CMAKE_DL_LIBS})
