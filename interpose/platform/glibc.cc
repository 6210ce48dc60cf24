#include "interpose/platform/glibc.h"

#include <dlfcn.h>

#include <algorithm>
#include <string_view>

#include "interpose/platform/real.h"
#include "interpose/platform/sys.h"

extern "C" void* main_stack_end asm("__libc_stack_end");

WG_REAL(pthread_mutex_lock);

namespace waitgraph::shim::libc {

bool is_next_in_line;

void Probe() {
  Dl_info next{};
  if (dladdr(real_pthread_mutex_lock.symbol.address, &next) == 0) return;
  const std::string_view library = next.dli_fname;
  if (!library.ends_with("/libc.so.6") && !library.ends_with("/libpthread.so.0")) return;
  pthread_mutex_t by_libc = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t by_shim = PTHREAD_MUTEX_INITIALIZER;
  real_pthread_mutex_lock(&by_libc);
  TryLockDirectly(&by_shim, OwnTid());
  is_next_in_line = std::ranges::equal(by_libc.__size, by_shim.__size);
}

StackBounds MainStack() {
  // The kernel keeps at least this much free below it.
  constexpr uint64_t kRoom = uint64_t{64} << 20;
  return {AsWord(main_stack_end) - kRoom, AsWord(main_stack_end)};
}

// A thread's descriptor is at the top of its stack.
StackBounds OwnStack(size_t stack_size) {
  // Of the stack's size, the descriptor and alignment take less than this.
  constexpr uint64_t kDescriptorRoom = 2 * kPageSize;
  constexpr uint64_t kSmallestStack = 4 * kPageSize;
  const uint64_t high = pthread_self();
  return {high - (std::max<uint64_t>(stack_size, kSmallestStack) - kDescriptorRoom), high};
}

}  // namespace waitgraph::shim::libc
