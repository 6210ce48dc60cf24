#include "interpose/recorder/plain_libc.h"

#include <algorithm>

#include "interpose/recorder/real.h"

WG_REAL(pthread_mutex_lock);
WG_REAL(pthread_getcpuclockid);

namespace waitgraph::shim {

bool has_plain_libc;

void ProbeLibc() {
  // Nothing interposes the second, and it is in the same library before and after glibc 2.34.
  if (!AreInOneLibrary(real_pthread_mutex_lock.symbol.address,
                       real_pthread_getcpuclockid.symbol.address))
    return;
  pthread_mutex_t by_libc = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t by_shim = PTHREAD_MUTEX_INITIALIZER;
  real_pthread_mutex_lock(&by_libc);
  TryLockDirectly(&by_shim, OwnTid());
  has_plain_libc = std::ranges::equal(by_libc.__size, by_shim.__size);
}

}  // namespace waitgraph::shim
