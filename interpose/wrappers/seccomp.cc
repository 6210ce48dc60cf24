// prctl, which can install a seccomp filter.
#include "interpose/wrappers/seccomp.h"

#include "interpose/platform/real.h"

WG_REAL(prctl);

namespace waitgraph::shim {

// Variadic and fixed integer arguments travel alike, and forwarding ones never passed is harmless.
WG_EXPORT int Prctl(int option, long second, long third, long fourth, long fifth) asm("prctl");
int Prctl(int option, long second, long third, long fourth, long fifth) {
  return static_cast<int>(WatchForFilter(SYS_prctl, option, second, third, [=] {
    return real_prctl(option, second, third, fourth, fifth);
  }));
}

}  // namespace waitgraph::shim
