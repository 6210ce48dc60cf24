include("${CMAKE_CURRENT_LIST_DIR}/waitgraph-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/watch-tests.cmake")

get_target_property(waitgraph_EXECUTABLE waitgraph::cli LOCATION)
set_property(GLOBAL PROPERTY WAITGRAPH_EXECUTABLE "${waitgraph_EXECUTABLE}")
