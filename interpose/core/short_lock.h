// Guards tables that annotations share between threads, for a few hundred instructions at a time.
#pragma once

#include <linux/futex.h>

#include <cerrno>
#include <ctime>

#include "interpose/core/arena.h"
#include "interpose/core/recording.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// A holder can be lost, as to a signal handler that never returns. So a waiter gives up after two
// seconds, and the tables are left alone from then on.
class ShortLock {
 public:
  bool Acquire() {
    constexpr int kSpins = 100;
    constexpr int kMaxTimeouts = 20;
    constexpr timespec kTimeout{0, 100'000'000};
    for (int i = 0; i < kSpins && !Load(is_lost_); ++i) {
      if (Load(state_) == kFree && CompareAndSwap(state_, kFree, kHeld)) return true;
    }
    for (int timeouts = 0; timeouts < kMaxTimeouts && !Load(is_lost_);) {
      if (__atomic_exchange_n(&state_, kWanted, __ATOMIC_ACQ_REL) == kFree) return true;
      if (Sys(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kWanted, &kTimeout) == -ETIMEDOUT) ++timeouts;
    }
    Store(is_lost_, true);
    CountDrop();
    return false;
  }

  void Release() {
    if (__atomic_exchange_n(&state_, kFree, __ATOMIC_ACQ_REL) == kWanted) {
      Sys(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }
  }

 private:
  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kWanted = 2;

  uint32_t state_ = kFree;
  bool is_lost_ = false;
};

// False if the lock could not be had. The Recording keeps signal handlers out.
class Locked {
 public:
  Locked(const Recording& /*recording*/, ShortLock& lock)
      : lock_(lock.Acquire() ? &lock : nullptr) {}
  ~Locked() {
    if (lock_ != nullptr) lock_->Release();
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

  explicit operator bool() const { return lock_ != nullptr; }

 private:
  ShortLock* lock_;
};

}  // namespace waitgraph::shim
