// Raw system calls. libc's wrappers would set errno, act as cancellation points, and may themselves
// be interposed.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <ctime>

#include "interpose/platform/arch.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {

inline constexpr size_t kPageSize = 4096;  // The smallest.

// Returns the result, or the negated error number.
template <typename... Args>
WG_INLINE long Sys(long number, Args... args) {
  const uint64_t words[6] = {AsWord(args)...};
  return EnterKernel(number, words);
}

inline int32_t OwnPid() { return static_cast<int32_t>(Sys(SYS_getpid)); }
inline int32_t OwnTid() { return static_cast<int32_t>(Sys(SYS_gettid)); }

[[noreturn]] inline void ExitNow(int status) {
  Sys(SYS_exit_group, status);
  __builtin_unreachable();
}

// Zeroed private memory, or null.
inline void* MapPrivate(size_t size) {
  const long result =
      Sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return result < 0 ? nullptr : At<void>(AsWord(result));
}

// Waits for another thread's few instructions, but not for ever, in case that thread is stopped.
template <typename Condition>
bool YieldUntil(Condition holds) {
  constexpr int kMaxYields = 10'000;
  for (int i = 0; i < kMaxYields; ++i) {
    if (holds()) return true;
    Sys(SYS_sched_yield);
  }
  return false;
}

// These two go through libc, which reads the clock without a system call.

inline uint64_t NowUs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return AsWord(now.tv_sec) * 1'000'000 + AsWord(now.tv_nsec) / 1000;
}

inline uint64_t CoarseNowMs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return AsWord(now.tv_sec) * 1000 + AsWord(now.tv_nsec) / 1'000'000;
}

}  // namespace waitgraph::shim
