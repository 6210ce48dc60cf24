#include "interpose/platform/glibc.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <string_view>

#include "interpose/platform/real.h"
#include "interpose/platform/sys.h"

extern "C" void* main_stack_end asm("__libc_stack_end");
extern "C" char is_single_threaded asm("__libc_single_threaded") __attribute__((weak));

WG_REAL(pthread_mutex_init);
WG_REAL(pthread_mutex_lock);
WG_REAL(pthread_mutex_unlock);
WG_REAL(pthread_rwlock_rdlock);
WG_REAL(pthread_rwlock_unlock);

namespace waitgraph::shim::libc {

namespace {

// glibc keeps it as rotl(sp ^ secret, kJumpRotation).
uint64_t SecretStackPointer(const void* buffer) {
  return std::rotr(static_cast<const uint64_t*>(buffer)[kJumpStackWord], kJumpRotation);
}

bool DoMutexesWorkAlike() {
  pthread_mutex_t by_libc = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t by_shim = PTHREAD_MUTEX_INITIALIZER;
  const auto are_alike = [&] { return std::ranges::equal(by_libc.__size, by_shim.__size); };
  return real_pthread_mutex_lock(&by_libc) == 0 && TryLockDirectly(&by_shim, OwnTid()) &&
         are_alike() && real_pthread_mutex_unlock(&by_libc) == 0 && TryUnlockDirectly(&by_shim) &&
         are_alike();
}

bool DoRwlocksWorkAlike() {
  pthread_rwlock_t by_libc = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_t by_shim = PTHREAD_RWLOCK_INITIALIZER;
  const auto are_alike = [&] { return std::ranges::equal(by_libc.__size, by_shim.__size); };
  return real_pthread_rwlock_rdlock(&by_libc) == 0 && TryReadLockDirectly(&by_shim) &&
         are_alike() && real_pthread_rwlock_unlock(&by_libc) == 0 && TryUnlockDirectly(&by_shim) &&
         are_alike();
}

}  // namespace

bool is_next_in_line;

void Probe() {
  Dl_info next{};
  if (dladdr(real_pthread_mutex_lock.symbol.address, &next) == 0) return;
  const std::string_view library = next.dli_fname;
  if (!library.ends_with("/libc.so.6") && !library.ends_with("/libpthread.so.0")) return;
  is_next_in_line = DoMutexesWorkAlike() && DoRwlocksWorkAlike();
}

bool IsOnlyThread() { return &is_single_threaded != nullptr && is_single_threaded != 0; }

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

bool MarkAtDeath(pthread_mutex_t* mutex) {
  // A sanitizer would take it for one of the program's locks.
  if (!is_next_in_line) return false;
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  return real_pthread_mutex_init(mutex, &robust) == 0 && real_pthread_mutex_lock(mutex) == 0;
}

void UnmarkAtDeath(pthread_mutex_t* mutex) { real_pthread_mutex_unlock(mutex); }

// A buffer of its own, for a stack pointer that it knows, gives the secret away.
uint64_t JumpTarget(const void* buffer) {
  jmp_buf own;
  _setjmp(own);
  return SecretStackPointer(buffer) ^ SecretStackPointer(own) ^ StackPointer();
}

const r_debug& Loader() {
  static const r_debug* known;
  if (const r_debug* loader = Load(known)) return *loader;
  const r_debug* loader = &_r_debug;
  for (const Elf64_Dyn* entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0) loader = At<r_debug>(entry->d_un.d_ptr);
  }
  Store(known, loader);
  return *loader;
}

}  // namespace waitgraph::shim::libc
