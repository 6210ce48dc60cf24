// See arch.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/platform/caller.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {

inline constexpr size_t kLargestPageSize = 65536;
inline constexpr int kAddressBits = 48;
inline constexpr uint64_t kStackAlignment = 16;

inline constexpr const char* kCondvarVersion = nullptr;

inline constexpr int kFreeSpinlock = 0;

inline constexpr size_t kJumpStackWord = 13;
inline constexpr int kJumpRotation = 0;

struct FrameRecord {
  uint64_t fp;
  uint64_t pc;
};

// The record need not be at the top of its frame, and its return address may be signed.
WG_INLINE Caller ThisCaller() {
  return {.pc = AsWord(__builtin_return_address(0)),
          .sp = AsWord(__builtin_dwarf_cfa()),
          .fp = static_cast<const FrameRecord*>(__builtin_frame_address(0))->fp};
}

WG_INLINE uint64_t StackPointer() {
  uint64_t sp = 0;
  asm volatile("mov %0, sp" : "=r"(sp));
  return sp;
}

WG_INLINE long EnterKernel(long number, const uint64_t (&words)[6]) {
  register long x8 asm("x8") = number;
  register uint64_t x0 asm("x0") = words[0];
  register uint64_t x1 asm("x1") = words[1];
  register uint64_t x2 asm("x2") = words[2];
  register uint64_t x3 asm("x3") = words[3];
  register uint64_t x4 asm("x4") = words[4];
  register uint64_t x5 asm("x5") = words[5];
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return static_cast<long>(x0);
}

}  // namespace waitgraph::shim
