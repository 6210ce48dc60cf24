# `run` preloads WAITGRAPH_SHIM_DIR/$PLATFORM/SHIM. glibc's loader puts the processor's name there,
# and so a 32-bit program gets an empty library. musl's takes it literally, finds no file, and goes on.
set(shim_folder ${PROJECT_BINARY_DIR}/${WAITGRAPH_SHIM_DIR})
set(shim_name libwaitgraph_interpose.so)
set(platforms ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND platforms haswell xeon_phi)
  file(MAKE_DIRECTORY ${shim_folder}/i686)
  add_custom_command(TARGET waitgraph_interpose POST_BUILD VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -s -x c /dev/null -o ${shim_folder}/i686/${shim_name})
endif()
foreach(platform ${platforms})
  file(MAKE_DIRECTORY ${shim_folder}/${platform})
  file(CREATE_LINK ../${shim_name} ${shim_folder}/${platform}/${shim_name} SYMBOLIC)
endforeach()
