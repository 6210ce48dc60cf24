// What the core keeps for each thread. Features keep their own: see feature_state.h.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/thread_slot.h"
#include "interpose/platform/arch.h"

namespace waitgraph::shim {

inline constexpr uint64_t kNoEpoch = UINT64_MAX;

struct ThreadState {
  uint64_t fast_epoch = kNoEpoch;  // The process's epoch while the fast path may run.
  ledger::Hold* top = nullptr;     // Past the newest hold.
  ledger::Hold* limit = nullptr;   // Null sends the next acquisition down the slow path.
  uint64_t* seen_chains = nullptr;
  uint64_t chain_seed = 0;
  uint64_t stack_low = 0;
  uint64_t stack_span = 0;  // Frames lie in [stack_low, stack_low + stack_span].
  uint64_t next_stamp = 0;
  int32_t tid = 0;

  bool busy = false;
  uint64_t epoch = kNoEpoch;
  uint64_t resume_epoch = kNoEpoch;  // The `fast_epoch` once the open Recording closes.
  uint32_t watchers = 0;
  int32_t tid_before_fork = 0;
  ThreadSlot* slot = nullptr;

  ledger::Hold* holds = nullptr;
  ledger::Hold* holds_end = nullptr;
  ledger::Hold* release_hint = nullptr;
  uint64_t handed_over_seen = 0;
  bool has_gaps = false;  // A lock was released from the middle of the list.

  bool has_begun_log = false;
  bool has_logged_locks = false;
  uint64_t timed_out_token = 0;

  const ledger::Module* recent_module = nullptr;
  uint32_t recent_module_unloads = 0;
};

extern constinit thread_local ThreadState thread_state;

// Any fork zeroes this page, even one that runs no atfork handler.
struct alignas(kLargestPageSize) ForkPage {
  uint64_t epoch;
  uint32_t starting;
};

extern WG_HIDDEN ForkPage fork_page;

// False before the thread has a slot in this process's ledger, while a Recording is open, and while
// a feature watches the thread's locks.
WG_INLINE bool IsFast(const ThreadState& thread) { return thread.fast_epoch == fork_page.epoch; }

}  // namespace waitgraph::shim
