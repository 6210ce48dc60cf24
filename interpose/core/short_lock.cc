#include "interpose/core/short_lock.h"

#include <ctime>

#include "interpose/core/arena.h"
#include "interpose/platform/task_state.h"

namespace waitgraph::shim {

bool ShortLock::Await() {
  constexpr int kSpins = 100;
  constexpr timespec kSecond{1, 0};
  constexpr uint64_t kNearlyASecondMs = 900;
  constexpr int kSecondsForASleeper = 2;
  constexpr int kSecondsForAnyHolder = 30;  // A handler may spin.
  for (int i = 0; i < kSpins && !Load(is_lost_); ++i) {
    if (Load(state_) == kFree && CompareAndSwap(state_, kFree, kHeld)) return true;
  }
  // Seconds are counted one by one, since time also passes while the whole process is stopped.
  uint32_t turn = Load(turn_);
  uint64_t counted_at = CoarseNowMs();
  for (int seconds = 0; !Load(is_lost_);) {
    if (__atomic_exchange_n(&state_, kWanted, __ATOMIC_ACQ_REL) == kFree) return true;
    Sys(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kWanted, &kSecond);
    if (CoarseNowMs() - counted_at < kNearlyASecondMs) continue;
    counted_at = CoarseNowMs();
    seconds = Load(turn_) == turn ? seconds + 1 : 0;
    turn = Load(turn_);
    const bool is_overdue = seconds >= kSecondsForAnyHolder ||
                            (seconds >= kSecondsForASleeper && !IsRunnable(Load(holder_)));
    if (is_overdue && Load(turn_) == turn && Load(state_) != kFree) Store(is_lost_, true);
  }
  CountDrop();
  return false;
}

}  // namespace waitgraph::shim
