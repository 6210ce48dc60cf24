// glibc's private layouts, as on x86-64. On another architecture they are the same, or fail the
// decoder's checks.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "libwaitgraph/model/ids.h"

namespace waitgraph::glibc {

inline constexpr pid_t kLargestTid = 1 << 22;

// The start of pthread_mutex_t. Static initialisers fix this layout for good.
struct Mutex {
  uint32_t word;
  uint32_t count;
  int32_t owner;
  uint32_t users;
  uint32_t kind;
};

inline constexpr uint32_t kRecursive = 1;
inline constexpr uint32_t kTypeBits = 3;
inline constexpr uint32_t kRobust = 16;
inline constexpr uint32_t kInheritsPriority = 32;
inline constexpr uint32_t kProtectsPriority = 64;
inline constexpr uint32_t kProcessShared = 128;
inline constexpr uint32_t kKindBits = 0x3f3;  // Those, and two for lock elision.
inline constexpr uint32_t kContended = 2;

struct Rwlock {
  uint32_t readers;
  uint32_t writers;
  uint32_t phase_futex;
  uint32_t writers_futex;
  uint64_t padding;
  int32_t writer;
  int32_t is_shared;
};

inline constexpr uint32_t kWritePhase = 1;    // In `readers`.
inline constexpr uint32_t kBehindWriter = 3;  // The value of either futex: a writer, and a waiter.

struct StreamLock {
  uint32_t word;
  int32_t count;
  Address owner;
};

// The start of struct pthread, which the thread pointer's ABI fixes.
struct ThreadHeader {
  Address control_block;
  Address tls;
  Address self;
};

inline constexpr uint64_t kDescriptorAlignment = 16;

// The rest of struct pthread, which has been the same in every release so far.
struct ThreadLayout {
  uint64_t tid_offset;
  uint64_t largest_size;
};

inline constexpr ThreadLayout kX86ThreadLayout{0x2d0, 0xa00};
inline constexpr ThreadLayout kAarch64ThreadLayout{0xd0, 0x800};

struct CondvarLayout {
  uint64_t futexes_offset;  // Of the first of its two.
};

// The second came with 2.41, and then to the branches of older releases.
inline constexpr std::array kCondvarLayouts = {CondvarLayout{40}, CondvarLayout{32}};

// The two counts of waiters that a signal may sleep on.
inline constexpr CondvarLayout kCondvarReferences{16};

// The first of those layouts, up to its futexes. Each number has flags in its low bits.
struct LongCondvar {
  uint64_t waiters_ever;
  uint64_t first_group_start;
  std::array<uint32_t, 2> references;
  std::array<int32_t, 2> sizes;
  uint32_t first_group_size;
  uint32_t waiters;

  // Whether its counts agree with each other, and with a thread that sleeps in `group`.
  constexpr bool IsConsistent(size_t group) const {
    const uint64_t present = waiters >> 3;
    const uint64_t in_groups = (waiters_ever >> 1) - (first_group_start >> 1) +
                               static_cast<uint64_t>(int64_t{sizes.at(waiters_ever & 1)});
    return references.at(group) >> 1 > 0 &&
           uint64_t{references[0] >> 1} + (references[1] >> 1) <= present && in_groups > 0 &&
           in_groups <= present + (first_group_size >> 2);
  }
};

}  // namespace waitgraph::glibc
