// What the shim keeps for each thread, and the gate through which every wrapper reaches it.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/sys.h"

namespace waitgraph::shim {

inline constexpr size_t kSeenChainBits = 11;
inline constexpr size_t kTakenLocks = 32;
inline constexpr size_t kBatches = 16;
inline constexpr size_t kInlineHolds = 12;

struct TakenLock {
  ledger::Object lock;
  ledger::Site site;
  bool has_signalled;
};

// Bits of ThreadSlot::ending.
inline constexpr uint32_t kDetached = 1;
inline constexpr uint32_t kExited = 2;

enum class StartPhase : uint8_t { kCreated, kCreatorReads, kIndexed };

// Generations for new mutexes that are first taken in one context.
struct Batch {
  uint64_t context;
  uint32_t next;
  uint32_t end;
};

struct Claim;

// A slot, and the parts of it that no reader looks at.
struct ThreadSlot {
  ledger::Slot shared;
  ThreadSlot* next_idle;
  uint32_t users;  // The thread, and its creator until pthread_create has returned.
  uint32_t ending;
  StartPhase start_phase;
  bool has_taken_locks;
  void* start_routine;
  void* start_argument;
  size_t stack_size;
  uint32_t origin;  // See SavedSite.
  Claim* claims;
  ledger::LogBlock* oldest_log_block;
  ledger::LogBlock* log_block;
  // Like every array of holds, it has a sentinel at either end that matches no lock.
  ledger::Hold inline_holds[kInlineHolds + 2];
  Batch batches[kBatches];
  TakenLock taken[kTakenLocks];  // Recent locks by hash, for whoever joins the thread.
  uint64_t seen_chains[size_t{1} << kSeenChainBits];
};

// A queue that the thread touched, at the queue's `ticket`th touch.
struct Touch {
  ledger::Object queue;
  uint32_t ticket;
};

inline constexpr uint64_t kNoEpoch = UINT64_MAX;

// Kept under 1 KiB: initial-exec TLS comes out of every thread's stack.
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
  ThreadSlot* slot = nullptr;
  ledger::Hold* holds = nullptr;
  ledger::Hold* holds_end = nullptr;
  ledger::Hold* release_hint = nullptr;
  uint64_t handed_over_seen = 0;
  int32_t tid_before_fork = 0;
  bool has_gaps = false;  // A lock was released from the middle of the list.
  bool has_begun_log = false;
  bool has_logged_locks = false;
  uint64_t timed_out_token = 0;

  Touch posts[ledger::kMaxTargets] = {};
  uint64_t posts_awaited_at = 0;  // The wait that used `posts`, which may be made again.
  struct {
    ledger::Object loop;
    uint64_t pc;
  } routine_post = {};
  Touch current_task = {};
  ledger::Object reactor_mutex = {};
  int reactor_relocks_left = 0;
  ledger::Incident* declared_call = nullptr;
  ledger::Incident* destroyed_owner = nullptr;  // It has destroyed the object that it works for.
  const ThreadSlot* recent_servers[4] = {};

  const ledger::Module* recent_module = nullptr;
  uint32_t recent_module_unloads = 0;
};

extern constinit thread_local ThreadState thread_state;

// Any fork zeroes this page, even one that runs no atfork handler.
struct alignas(kLargestPageSize) ForkPage {
  uint64_t epoch;
  uint32_t starting;
};

extern ForkPage fork_page;

WG_INLINE bool IsFast(const ThreadState& thread) { return thread.fast_epoch == fork_page.epoch; }

// Opens the calling thread's slot for a slow path. It is false when nothing can be recorded: there
// is no ledger or no room, or a signal handler has interrupted the shim. Never keep one across a
// call that can block or run the program's code.
class Recording {
 public:
  WG_INLINE Recording() {
    if (IsFast(thread_state)) [[likely]] {
      thread_state.fast_epoch = kNoEpoch;
      thread_state.busy = true;
      __atomic_signal_fence(__ATOMIC_SEQ_CST);
      open_ = true;
    } else {
      open_ = OpenSlowly();
    }
  }
  WG_INLINE ~Recording() {
    if (!open_) return;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread_state.busy = false;
    thread_state.fast_epoch = thread_state.epoch;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  explicit operator bool() const { return open_; }

 private:
  static bool OpenSlowly();

  bool open_;
};

inline ledger::Slot& OwnSlot() { return thread_state.slot->shared; }

// Makes `slot` the calling thread's own.
void AdoptSlot(ThreadSlot& slot);

// Refreshes the name in the calling thread's slot, which prctl may have changed.
const ledger::ThreadName& RefreshOwnName();

// Call once in each program, before any thread is recorded.
void WatchThreadExits();

}  // namespace waitgraph::shim
