# For scripts/release: links every library in, and against the older glibc in WAITGRAPH_GLIBC_ROOT.
# The libraries are those under CMAKE_PREFIX_PATH, or else the system's.
set(root ${WAITGRAPH_GLIBC_ROOT})
add_library(waitgraph_old_glibc INTERFACE)
target_link_options(waitgraph_old_glibc
  INTERFACE --sysroot=${root} -B${root}/usr/lib64 -L${root}/usr/lib64 -L${root}/lib64 -s)
target_link_libraries(waitgraph_old_glibc INTERFACE pthread dl)
target_link_libraries(waitgraph_interpose PRIVATE waitgraph_old_glibc)

add_library(waitgraph_newer_glibc STATIC ${CMAKE_CURRENT_LIST_DIR}/newer_glibc.c)
set_target_properties(waitgraph_newer_glibc PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(waitgraph_newer_glibc PRIVATE waitgraph_warnings)

add_library(waitgraph_linked_in INTERFACE)
foreach(name dw elf z lzma bz2 zstd hiredis)
  find_library(archive_${name} lib${name}.a REQUIRED)
  target_link_libraries(waitgraph_linked_in INTERFACE ${archive_${name}})
endforeach()
target_link_libraries(waitgraph_linked_in
  INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,waitgraph_newer_glibc> waitgraph_old_glibc)
# An exception that leaves the library must be unwound by its caller's libgcc.
target_link_options(waitgraph_linked_in INTERFACE -static-libstdc++ LINKER:--no-undefined
  LINKER:--as-needed $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-static-libgcc>)

set(fmt_target fmt::fmt-header-only)
set(libdw_target waitgraph_linked_in)
set(hiredis_target waitgraph_linked_in)
