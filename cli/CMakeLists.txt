find_package(CLI11 REQUIRED)

# All but main, so that the tests can link it.
file(GLOB cli_sources CONFIGURE_DEPENDS *.cc)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cc$")
add_part(waitgraph_commands ${cli_sources})
target_link_libraries(waitgraph_commands PUBLIC libwaitgraph)
target_compile_definitions(waitgraph_commands
  PRIVATE WAITGRAPH_SHIM_FROM_CLI="${WAITGRAPH_SHIM_FROM_CLI}")

add_executable(waitgraph main.cc)
target_link_libraries(waitgraph PRIVATE waitgraph_commands CLI11::CLI11 waitgraph_warnings)
optimise_lightly(waitgraph_commands waitgraph)
add_executable(waitgraph::cli ALIAS waitgraph)
set_target_properties(waitgraph PROPERTIES
  EXPORT_NAME cli RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(waitgraph waitgraph_interpose)
