// The acquire sequence for a lock that a library holds only while it runs a callback: a once flag,
// or a dispatch queue. The thread waits for the lock until the callback begins, if it ever does.
#pragma once

#include <utility>

#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"

namespace waitgraph::shim {

class LockedCallback {
 public:
  WG_INLINE LockedCallback(OpaqueLock lock, int mode, const Caller& caller)
      : lock_(lock), mode_(mode), caller_(caller) {
    AnnounceAcquire(lock, caller);
    level_ = BeginLockWait(lock, mode, caller);
  }

  // The callback is about to run, on the thread that waited.
  void Enter() {
    FinishAcquire(lock_, mode_, caller_, std::exchange(level_, kNoWait), Outcome::kAcquired);
    is_holder_ = true;
  }

  // The callback or the library's call is over, by whatever way. It may be said more than once.
  WG_INLINE void Leave() {
    if (level_ != kNoWait) EndWait(std::exchange(level_, kNoWait));
    if (std::exchange(is_holder_, false)) Release(lock_, caller_);
  }

 private:
  OpaqueLock lock_;
  int mode_;
  Caller caller_;
  WaitLevel level_ = kNoWait;
  bool is_holder_ = false;
};

}  // namespace waitgraph::shim
