# The folders are fixed, because the parts find each other by relative paths wherever the tree is.
include(CMakePackageConfigHelpers)

install(TARGETS waitgraph waitgraph_api waitgraph_annotations EXPORT waitgraph-targets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS waitgraph_interpose LIBRARY DESTINATION ${WAITGRAPH_SHIM_DIR})
install(DIRECTORY ${PROJECT_BINARY_DIR}/${WAITGRAPH_SHIM_DIR}/ DESTINATION ${WAITGRAPH_SHIM_DIR}
  REGEX "/waitgraph/libwaitgraph_interpose.so$" EXCLUDE)
install(DIRECTORY interpose/include/ libwaitgraph/include/ DESTINATION include)

install(EXPORT waitgraph-targets NAMESPACE waitgraph:: DESTINATION lib/cmake/waitgraph)
write_basic_package_version_file(waitgraph-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/waitgraph-config.cmake cmake/watch-tests.cmake
  ${PROJECT_BINARY_DIR}/waitgraph-config-version.cmake DESTINATION lib/cmake/waitgraph)
configure_file(cmake/waitgraph.pc.in waitgraph.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/waitgraph.pc DESTINATION lib/pkgconfig)

install(FILES docs/waitgraph.1 DESTINATION share/man/man1)
install(FILES cli/completion/waitgraph.bash RENAME waitgraph DESTINATION share/bash-completion/completions)
install(FILES cli/completion/_waitgraph DESTINATION share/zsh/vendor-completions)
install(FILES README.md LICENSE DESTINATION share/doc/waitgraph)
install(DIRECTORY docs DESTINATION share/doc/waitgraph PATTERN waitgraph.1 EXCLUDE)
if(WAITGRAPH_LICENCES)
  install(DIRECTORY ${WAITGRAPH_LICENCES}/ DESTINATION share/doc/waitgraph/licences)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The waitgraph project")
set(CPACK_PACKAGE_FILE_NAME waitgraph-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "graphviz, libpq5, libssl3")
include(CPack)
