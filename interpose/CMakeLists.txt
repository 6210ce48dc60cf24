add_library(waitgraph_annotations INTERFACE)
add_library(waitgraph::annotations ALIAS waitgraph_annotations)
set_target_properties(waitgraph_annotations PROPERTIES EXPORT_NAME annotations)
target_include_directories(waitgraph_annotations
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

file(GLOB shim_sources CONFIGURE_DEPENDS
  recorder/*.c recorder/*.cc wrappers/*.cc frameworks/*.cc annotations/*.cc)
add_library(waitgraph_interpose SHARED ${shim_sources})
target_include_directories(waitgraph_interpose PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(waitgraph_interpose
  PRIVATE waitgraph_annotations waitgraph_warnings Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(waitgraph_interpose
  PRIVATE WAITGRAPH_CLI_FROM_SHIM="${WAITGRAPH_CLI_FROM_SHIM}")

# The shim is optimised in every build type: it relies on inlining and on tail calls.
target_compile_options(waitgraph_interpose PRIVATE
  -O2 -fno-omit-frame-pointer -fno-plt -fno-stack-protector -fno-sanitize=all -fno-strict-aliasing
  -ftls-model=initial-exec -fvisibility=hidden -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS
  -Wno-ignored-attributes
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>"
  "$<$<COMPILE_LANGUAGE:C>:-fexceptions>")

# Linking as C, with nothing left undefined, keeps libstdc++ out. Lazy binding would need more
# stack than a signal handler may have.
target_link_options(waitgraph_interpose PRIVATE
  -fno-sanitize=all LINKER:--no-undefined LINKER:--as-needed LINKER:-z,now LINKER:-z,nodelete)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_options(waitgraph_interpose PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(waitgraph_interpose PROPERTIES
  LINKER_LANGUAGE C
  UNITY_BUILD OFF
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WAITGRAPH_SHIM_DIR})
