// Raw system calls. libc's wrappers would set errno, act as cancellation points, and may themselves
// be interposed.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "interpose/platform/arch.h"
#include "interpose/platform/sandbox.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {

inline constexpr size_t kPageSize = 4096;  // The smallest.

// Returns the result, or the negated error number. Any call can fail: see sandbox.h.
template <typename... Args>
WG_INLINE long Sys(long number, Args... args) {
  const uint64_t words[6] = {AsWord(args)...};
  return CallThroughGate(number, words);
}

[[noreturn]] inline void ExitNow(int status) {
  EnterKernel(SYS_exit_group, {AsWord(status)});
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

// These two go through libc, which reads the coarse clock without a system call. For the fine one
// it may need the call, or an instruction that seccomp's strict mode forbids.

inline uint64_t NowUs() {
  timespec now{};
  clock_gettime(MayCall(SYS_clock_gettime) ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
  return AsWord(now.tv_sec) * 1'000'000 + AsWord(now.tv_nsec) / 1000;
}

inline uint64_t CoarseNowMs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return AsWord(now.tv_sec) * 1000 + AsWord(now.tv_nsec) / 1'000'000;
}

// Counts its naps rather than the time, which also passes while the whole process is stopped.
template <typename Condition>
bool SleepUntil(Condition holds, int timeout_ms) {
  constexpr timespec kNap{0, 1'000'000};
  for (int left = timeout_ms; left > 0; --left) {
    if (holds()) return true;
    const long result = Sys(SYS_nanosleep, &kNap, nullptr);
    if (result == 0 || result == -EINTR) continue;
    const uint64_t start = CoarseNowMs();
    uint64_t now = start;
    for (; now == start; now = CoarseNowMs()) Sys(SYS_sched_yield);
    left -= static_cast<int>(std::min<uint64_t>(now - start, 10)) - 1;
  }
  return holds();
}

}  // namespace waitgraph::shim
