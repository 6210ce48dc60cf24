// The calls that can put a guard page or a hole into a stack, or take a held lock away.
#include <sys/mman.h>

#include "interpose/core/misuse.h"
#include "interpose/core/stack_window.h"
#include "interpose/platform/real.h"

WG_REAL(mprotect);
WG_REAL(pkey_mprotect);
WG_REAL(madvise);
WG_REAL(mmap);
WG_REAL(mmap64);
WG_REAL(munmap);

namespace waitgraph::shim {
namespace {

constexpr int kInstallGuard = 102;  // MADV_GUARD_INSTALL, since Linux 6.13.

// Allocators and compilers map and unmap all the time, so these spare the other threads a look.
void BeforeMapping(void* start, size_t size, int flags, const Caller& caller) {
  if ((flags & MAP_FIXED) != 0) NarrowOwnStackWindow(start, size, caller.sp);
}

}  // namespace

WG_EXPORT int mprotect(void* start, size_t size, int protection) noexcept {
  if ((protection & PROT_READ) == 0) NarrowStackWindows(start, size, ThisCaller().sp);
  const int result = real_mprotect(start, size, protection);
  if ((protection & PROT_READ) != 0 && result == 0) WidenOwnStackWindow(start, size);
  return result;
}

// A key can deny access at any later time.
WG_EXPORT int pkey_mprotect(void* start, size_t size, int protection, int key) noexcept {
  NarrowOwnStackWindow(start, size, ThisCaller().sp);
  return real_pkey_mprotect(start, size, protection, key);
}

WG_EXPORT int madvise(void* start, size_t size, int advice) noexcept {
  if (advice == kInstallGuard) NarrowStackWindows(start, size, ThisCaller().sp);
  return real_madvise(start, size, advice);
}

WG_EXPORT void* mmap(void* start, size_t size, int protection, int flags, int fd,
                     off_t offset) noexcept {
  BeforeMapping(start, size, flags, ThisCaller());
  return real_mmap(start, size, protection, flags, fd, offset);
}

WG_EXPORT void* mmap64(void* start, size_t size, int protection, int flags, int fd,
                       off64_t offset) noexcept {
  BeforeMapping(start, size, flags, ThisCaller());
  return real_mmap64(start, size, protection, flags, fd, offset);
}

WG_EXPORT int munmap(void* start, size_t size) noexcept {
  NarrowOwnStackWindow(start, size, ThisCaller().sp);
  CheckUnmapping(start, size, ThisCaller());
  return real_munmap(start, size);
}

}  // namespace waitgraph::shim
