add_library(waitgraph_annotations INTERFACE)
add_library(waitgraph::annotations ALIAS waitgraph_annotations)
set_target_properties(waitgraph_annotations PROPERTIES EXPORT_NAME annotations)
target_include_directories(waitgraph_annotations
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# What the code relies on wherever it is compiled, as its unit tests do too.
add_library(waitgraph_shim_basics INTERFACE)
target_include_directories(waitgraph_shim_basics INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(waitgraph_shim_basics
  INTERFACE waitgraph_annotations waitgraph_warnings Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(waitgraph_shim_basics
  INTERFACE WAITGRAPH_CLI_FROM_SHIM="${WAITGRAPH_CLI_FROM_SHIM}")
target_compile_options(waitgraph_shim_basics INTERFACE
  -fno-omit-frame-pointer -fno-strict-aliasing -Wno-ignored-attributes
  "$<$<COMPILE_LANGUAGE:C>:-fexceptions>")

# The shim is optimised in every build type: it relies on inlining and on tail calls.
add_library(waitgraph_shim_options INTERFACE)
target_link_libraries(waitgraph_shim_options INTERFACE waitgraph_shim_basics)
target_compile_options(waitgraph_shim_options INTERFACE
  -O2 -fno-plt -fno-stack-protector -fno-sanitize=all -ftls-model=initial-exec -fvisibility=hidden
  -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")

add_library(waitgraph_interpose SHARED hooks.cc)
target_link_libraries(waitgraph_interpose PRIVATE waitgraph_shim_options)

# Each folder may include those before it, which scripts/check-layout checks.
foreach(folder platform core evidence steering annotations wrappers frameworks)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cc)
  add_library(waitgraph_shim_${folder} OBJECT ${sources})
  target_link_libraries(waitgraph_shim_${folder} PRIVATE waitgraph_shim_options)
  set_target_properties(waitgraph_shim_${folder} PROPERTIES
    POSITION_INDEPENDENT_CODE ON UNITY_BUILD ${WAITGRAPH_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(waitgraph_interpose PRIVATE waitgraph_shim_${folder})
endforeach()

# Linking as C, with nothing left undefined, keeps libstdc++ out. Lazy binding would need more
# stack than a signal handler may have.
target_link_options(waitgraph_interpose PRIVATE
  -fno-sanitize=all LINKER:--no-undefined LINKER:--as-needed LINKER:-z,now LINKER:-z,nodelete)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/platform/${CMAKE_SYSTEM_PROCESSOR}.map)
if(EXISTS ${version_script})
  target_link_options(waitgraph_interpose PRIVATE LINKER:--version-script=${version_script})
  set_target_properties(waitgraph_interpose PROPERTIES LINK_DEPENDS ${version_script})
endif()
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(waitgraph_interpose PROPERTIES
  LINKER_LANGUAGE C
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WAITGRAPH_SHIM_DIR})
include(${PROJECT_SOURCE_DIR}/cmake/platform-links.cmake)
