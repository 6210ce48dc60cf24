// See arch.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/platform/caller.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {

inline constexpr size_t kLargestPageSize = 4096;
inline constexpr int kAddressBits = 48;
inline constexpr uint64_t kStackAlignment = 16;

// x86_64.map exports the wrappers with this version only, so that callers of the obsolete ABI go
// straight to libc.
inline constexpr const char* kCondvarVersion = "GLIBC_2.3.2";

inline constexpr int kFreeSpinlock = 1;

inline constexpr size_t kJumpStackWord = 6;
inline constexpr int kJumpRotation = 17;

struct FrameRecord {
  uint64_t fp;
  uint64_t pc;
};

WG_INLINE Caller ThisCaller() {
  const auto* frame = static_cast<const FrameRecord*>(__builtin_frame_address(0));
  return {.pc = frame->pc, .sp = AsWord(frame + 1), .fp = frame->fp};
}

WG_INLINE uint64_t StackPointer() {
  uint64_t sp = 0;
  asm volatile("mov %%rsp, %0" : "=r"(sp));
  return sp;
}

WG_INLINE long EnterKernel(long number, const uint64_t (&words)[6]) {
  register uint64_t r10 asm("r10") = words[3];
  register uint64_t r8 asm("r8") = words[4];
  register uint64_t r9 asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace waitgraph::shim
