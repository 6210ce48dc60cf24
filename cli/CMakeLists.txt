find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cc)
add_executable(waitgraph ${cli_sources})
target_link_libraries(waitgraph PRIVATE libwaitgraph CLI11::CLI11 waitgraph_warnings)
target_compile_definitions(waitgraph PRIVATE
  WAITGRAPH_SHIM_FROM_CLI="${WAITGRAPH_SHIM_FROM_CLI}")
set_target_properties(waitgraph PROPERTIES UNITY_BUILD ${WAITGRAPH_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
# It alone has CLI11, and is seldom changed.
set_source_files_properties(main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(waitgraph::cli ALIAS waitgraph)
set_target_properties(waitgraph PROPERTIES
  EXPORT_NAME cli RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(waitgraph waitgraph_interpose)
