find_package(absl REQUIRED GLOBAL)
find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.188 libelf)
pkg_check_modules(clients REQUIRED IMPORTED_TARGET GLOBAL hiredis libpq)
find_package(OpenSSL REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cc)
add_library(libwaitgraph STATIC ${library_sources})
set_target_properties(libwaitgraph PROPERTIES OUTPUT_NAME waitgraph)
target_include_directories(libwaitgraph PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(libwaitgraph
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings fmt::fmt
         PkgConfig::libdw Threads::Threads
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::clients
          waitgraph_warnings)
