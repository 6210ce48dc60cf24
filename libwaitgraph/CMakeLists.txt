find_package(absl REQUIRED GLOBAL)
find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.188 libelf)
pkg_check_modules(clients REQUIRED IMPORTED_TARGET GLOBAL hiredis libpq)
find_package(OpenSSL REQUIRED)

foreach(part html css js)
  file(READ report/page/page.${part} page_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/page.${part})
endforeach()
configure_file(report/page/page.h.in generated/page.h @ONLY)

# Everything, for the CLI and the tests. None of it is installed.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cc)
list(FILTER library_sources EXCLUDE REGEX "/api/[^/]*$")
add_library(libwaitgraph STATIC ${library_sources})
set_target_properties(libwaitgraph PROPERTIES
  OUTPUT_NAME waitgraph_internal POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(libwaitgraph
  PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(libwaitgraph PUBLIC WAITGRAPH_VERSION="${PROJECT_VERSION}")
target_link_libraries(libwaitgraph
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings fmt::fmt
         PkgConfig::libdw Threads::Threads
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::clients
          waitgraph_warnings)

# The installed library, whose users need none of the others' headers.
add_library(waitgraph_api SHARED api/diagnosis.cc)
add_library(waitgraph::waitgraph ALIAS waitgraph_api)
set_target_properties(waitgraph_api PROPERTIES
  OUTPUT_NAME waitgraph EXPORT_NAME waitgraph VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(waitgraph_api
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(waitgraph_api INTERFACE cxx_std_17)
target_link_libraries(waitgraph_api PRIVATE libwaitgraph waitgraph_warnings)
target_link_options(waitgraph_api PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
