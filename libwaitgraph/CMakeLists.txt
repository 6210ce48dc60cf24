include(${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake)

# What every folder is compiled with. It is the same for all, so that they share one precompiled
# header.
add_library(waitgraph_settings INTERFACE)
target_include_directories(waitgraph_settings
  INTERFACE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(waitgraph_settings INTERFACE WAITGRAPH_VERSION="${PROJECT_VERSION}")
target_compile_definitions(waitgraph_settings INTERFACE _FILE_OFFSET_BITS=64)  # As hiredis asks.
target_include_directories(waitgraph_settings SYSTEM INTERFACE ${headers_INCLUDE_DIRS})
target_link_libraries(waitgraph_settings INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings Boost::headers ${fmt_target}
  nlohmann_json::nlohmann_json Threads::Threads)

# For code that spends its time in the kernel or in other folders. It compiles a quarter faster.
# From 13 on, GCC would refuse the precompiled header for it.
function(optimise_lightly)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    return()
  endif()
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

function(add_part target)
  add_library(${target} STATIC ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
    UNITY_BUILD ${WAITGRAPH_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${target} PUBLIC waitgraph_settings PRIVATE waitgraph_warnings)
  if(target STREQUAL waitgraph_util)
    target_precompile_headers(${target} PRIVATE precompiled.h)
  else()
    target_precompile_headers(${target} REUSE_FROM waitgraph_util)
  endif()
endfunction()

# add_folder(NAME [USES FOLDER...] [LINKS LIBRARY...]) makes the target waitgraph_NAME.
# scripts/check-layout reads these calls: a folder may include only itself and what it USES,
# directly or not.
function(add_folder name)
  cmake_parse_arguments(folder "" "" "USES;LINKS" ${ARGN})
  list(TRANSFORM folder_USES PREPEND waitgraph_)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_part(waitgraph_${name} ${sources})
  target_link_libraries(waitgraph_${name} PUBLIC ${folder_USES} ${folder_LINKS})
endfunction()

foreach(part page.html page.css views.js graph.js search.js)
  file(READ report/page/${part} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${part})
  string(REPLACE . _ variable ${part})
  if(part MATCHES js$)
    string(APPEND page_scripts "<script type=\"module\">\n${text}</script>\n")
  else()
    set(${variable} "${text}")
  endif()
endforeach()
configure_file(report/page/page.h.in generated/page.h @ONLY)

add_folder(util LINKS ${CMAKE_DL_LIBS})
add_folder(model USES util)
add_folder(ledger USES model)
add_folder(platform USES model)
add_folder(symbols USES platform LINKS ${libdw_target} ${WAITGRAPH_LIBIBERTY})
add_folder(process USES symbols)
add_folder(runtimes USES process)
add_folder(capture USES ledger runtimes)
add_folder(analysis USES model)
add_folder(report USES model)
add_folder(remote USES report LINKS ${hiredis_target})
add_folder(diagnose USES analysis capture remote)
add_folder(monitor USES diagnose)
add_folder(provoke USES monitor)
optimise_lightly(waitgraph_process waitgraph_runtimes waitgraph_remote waitgraph_diagnose
  waitgraph_monitor waitgraph_provoke)

# Everything, for the CLI and the tests. None of it is installed.
add_library(libwaitgraph INTERFACE)
target_link_libraries(libwaitgraph INTERFACE waitgraph_provoke)

# The installed library, whose users need none of the others' headers.
add_library(waitgraph_api SHARED api/diagnosis.cc)
add_library(waitgraph::waitgraph ALIAS waitgraph_api)
set_target_properties(waitgraph_api PROPERTIES
  OUTPUT_NAME waitgraph EXPORT_NAME waitgraph VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(waitgraph_api
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(waitgraph_api INTERFACE cxx_std_17)
target_link_libraries(waitgraph_api PRIVATE waitgraph_diagnose waitgraph_warnings)
target_link_options(waitgraph_api PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
