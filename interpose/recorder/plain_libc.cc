#include "interpose/recorder/plain_libc.h"

#include <dlfcn.h>

#include <algorithm>
#include <string_view>

#include "interpose/recorder/real.h"

WG_REAL(pthread_mutex_lock);

namespace waitgraph::shim {

bool has_plain_libc;

void ProbeLibc() {
  Dl_info next{};
  if (dladdr(real_pthread_mutex_lock.symbol.address, &next) == 0) return;
  const std::string_view library = next.dli_fname;
  if (!library.ends_with("/libc.so.6") && !library.ends_with("/libpthread.so.0")) return;
  pthread_mutex_t by_libc = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t by_shim = PTHREAD_MUTEX_INITIALIZER;
  real_pthread_mutex_lock(&by_libc);
  TryLockDirectly(&by_shim, OwnTid());
  has_plain_libc = std::ranges::equal(by_libc.__size, by_shim.__size);
}

}  // namespace waitgraph::shim
