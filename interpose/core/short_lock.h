// Guards what threads share in the shim, for a few hundred instructions or one system call.
#pragma once

#include <linux/futex.h>

#include "interpose/core/recording.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// A holder can be lost, as to a signal handler that never returns. So waiters give up on one that
// has slept for two seconds, and what the lock guards is left alone from then on. A long queue, or
// a holder that only lacks a processor, is no reason to.
class ShortLock {
 public:
  bool Acquire() {
    if ((Load(is_lost_) || !CompareAndSwap(state_, kFree, kHeld)) && !Await()) return false;
    Store(holder_, thread_state.tid != 0 ? thread_state.tid : OwnTid());
    Store(turn_, turn_ + 1);
    return true;
  }

  void Release() {
    if (__atomic_exchange_n(&state_, kFree, __ATOMIC_ACQ_REL) == kWanted) {
      Sys(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }
  }

  // For a holder that was given up on, if no harm came of that.
  void Recover() { Store(is_lost_, false); }

 private:
  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kWanted = 2;

  bool Await();

  uint32_t state_ = kFree;
  uint32_t turn_ = 0;
  int32_t holder_ = 0;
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
