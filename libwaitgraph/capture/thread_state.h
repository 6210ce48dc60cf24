// A thread as the kernel, the ledger and an earlier look show it together.
#pragma once

#include <optional>

#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

struct ThreadState : ThreadFacts {
  std::optional<LedgerThread> recorded;

  // These come from comparing with an earlier look.
  bool is_settled = false;
  bool has_woken = false;
  bool is_busy = false;
  std::optional<uint64_t> waited_ms;
  // For how long it has slept in one place, however often it woke, or has run without sleeping.
  uint64_t stood_ms = 0;

  // Of a running thread that keeps to one loop, oldest first. Empty if it was not sampled.
  std::vector<ThreadSample> samples;
};

// Stopped or frozen outside any system call. It may have been anywhere, and goes on from there.
bool IsHaltedInUserCode(const ThreadFacts& thread);

// The innermost wait in the ledger, unless the kernel shows that the thread is elsewhere.
const ledger::Wait* RecordedWait(const ThreadState& thread);

// Equal for two looks at one wait. 0 if the thread is in none.
uint64_t WaitToken(const ThreadState& thread);

Activity ActivityOf(const ProcessView& process, const ThreadState& thread);

// Where to start unwinding from a call that the shim recorded.
Registers RegistersAt(const ledger::Site& site);

}  // namespace waitgraph
