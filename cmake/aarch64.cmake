# A toolchain file for Debian's cross compiler. Unless the arm64 libraries are installed beside the
# native ones, AARCH64_ROOT in the environment names a folder where they are unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(root $ENV{AARCH64_ROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/aarch64-linux-gnu/pkgconfig)
if(root)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
  list(APPEND CMAKE_PREFIX_PATH ${root}/usr)
  set(CMAKE_CXX_FLAGS_INIT "-isystem ${root}/usr/include/aarch64-linux-gnu")
  set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-Wl,-rpath-link,${root}/usr/lib/aarch64-linux-gnu:${root}/lib/aarch64-linux-gnu")
endif()
