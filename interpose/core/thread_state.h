// What the core keeps for each thread. Features keep their own: see feature_state.h.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/thread_slot.h"
#include "interpose/platform/arch.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {

inline constexpr uint64_t kNoEpoch = UINT64_MAX;

// Where the thread's log stands: see order_log.h.
struct LogState {
  uint32_t segment = 0;    // How many have ended.
  uint32_t published = 0;  // How many of them its signals stand for.
  uint32_t era = 0;        // The segment that its last creation or join began.
  uint32_t orders = 0;     // How many it has logged.
  uint16_t repeats = 0;
  uint16_t lone_chains = 0;
  uint8_t published_hops = 0;
  uint8_t news_hops = 0;
  bool has_news = true;         // Since it last published. At first that is its creator's past.
  bool has_orders = false;      // In this segment.
  bool has_new_chains = false;  // Since `chain_seed` changed.
  bool is_open_ended = false;   // The newest chain will not be noted again in this era.
};

struct ThreadState {
  uint64_t fast_epoch = kNoEpoch;  // The process's epoch while the fast path may run.
  ledger::Hold* top = nullptr;     // Past the newest hold.
  ledger::Hold* limit = nullptr;   // Null sends the next acquisition down the slow path.
  uint64_t chain_seed = 0;
  ThreadSlot* slot = nullptr;
  uint64_t next_stamp = 0;
  int32_t tid = 0;

  bool busy = false;
  uint64_t opened_at = 0;  // The address of the Recording that made it busy, once that is open.
  uint64_t epoch = kNoEpoch;
  uint64_t resume_epoch = kNoEpoch;  // The `fast_epoch` once the open Recording closes.
  uint32_t watchers = 0;
  int32_t tid_before_fork = 0;

  // See stack_window.h.
  libc::StackBounds stack{};
  libc::StackBounds window{};
  libc::StackBounds guards{};  // Around all that it has made in its stack.

  bool is_marked_at_death = false;
  bool has_exit_destructor = false;
  bool has_left_routine = false;

  ledger::Hold* holds = nullptr;
  ledger::Hold* holds_end = nullptr;
  ledger::Hold* release_hint = nullptr;
  uint64_t handed_over_seen = 0;
  size_t unchecked_overflows = 0;  // Until a list that cannot grow is next checked for freed locks.
  bool has_gaps = false;           // A lock was released from the middle of the list.

  bool has_begun_log = false;
  LogState log;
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

// False before the thread has a slot in this process's ledger, while a Recording is open, while a
// feature watches the thread's locks, and behind a sanitizer.
WG_INLINE bool IsFast(const ThreadState& thread) { return thread.fast_epoch == fork_page.epoch; }

// For when the open Recording closes. Gaps keep a thread off the fast path, since a signal
// handler's lock would close them, and move the holds from under a release that it has interrupted.
WG_INLINE void ChoosePath(ThreadState& thread) {
  const bool is_fast = thread.watchers == 0 && !thread.has_gaps && libc::is_next_in_line;
  thread.resume_epoch = is_fast ? thread.epoch : kNoEpoch;
}

}  // namespace waitgraph::shim
