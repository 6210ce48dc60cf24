pkg_check_modules(c_libraries REQUIRED IMPORTED_TARGET
  gobject-2.0 libevent libevent_pthreads libuv libzmq rdkafka)
# pkg-config refuses it where libc++'s libunwind has replaced the one that it names.
find_path(gstreamer_headers gst/gst.h PATH_SUFFIXES gstreamer-1.0 REQUIRED)
pkg_check_modules(cxx_libraries REQUIRED IMPORTED_TARGET spdlog tbb)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
add_scenarios(c_calls O2 c_calls.cc)
target_include_directories(scenarios-c_calls SYSTEM PRIVATE ${gstreamer_headers})
target_link_libraries(scenarios-c_calls PRIVATE PkgConfig::c_libraries gomp gstreamer-1.0)
add_scenarios(cxx_calls O1 cxx_calls.cc)
target_link_libraries(scenarios-cxx_calls
  PRIVATE PkgConfig::cxx_libraries PkgConfig::qt6 PocoFoundation boost_thread)
target_compile_options(scenarios-cxx_calls PRIVATE -fPIC)
add_scenarios(grpc O0 grpc.cc)
target_compile_options(scenarios-grpc PRIVATE -g1)
target_link_libraries(scenarios-grpc PRIVATE PkgConfig::grpc)
