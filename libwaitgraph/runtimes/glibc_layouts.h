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

inline constexpr uint64_t kDescriptorAlignment = 64;

// The rest of struct pthread, which has been the same in every release so far.
struct ThreadLayout {
  uint64_t tid_offset;
  uint64_t largest_size;
};

inline constexpr ThreadLayout kThreadLayout{0x2d0, 0xa00};

// In libc's file, before the minor version.
inline constexpr std::string_view kVersionBanner = "release version 2.";

struct CondvarLayout {
  int since_minor_version;
  uint64_t futexes_offset;  // Of the first of its two.
};

// Oldest first.
inline constexpr std::array kCondvarLayouts = {
    CondvarLayout{0, 40},
    CondvarLayout{41, 32},
};

// The two counts of waiters that a signal may sleep on.
inline constexpr CondvarLayout kCondvarReferences{0, 16};

constexpr CondvarLayout CondvarLayoutOf(int minor_version) {
  CondvarLayout latest = kCondvarLayouts.front();
  for (const CondvarLayout& row : kCondvarLayouts) {
    if (row.since_minor_version <= minor_version) latest = row;
  }
  return latest;
}

}  // namespace waitgraph::glibc
