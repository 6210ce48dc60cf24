// Publishing what the calling thread waits for. Waits nest: a framework's call encloses the futex
// that it sleeps on, and a signal handler may wait inside any other wait.
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/platform/unwind_guard.h"

namespace waitgraph::shim {

using WaitTargets = std::array<ledger::Object, ledger::kMaxTargets>;

// See ledger::Wait.
struct WaitRequest {
  ledger::Object object;
  ledger::Object mutex = {};
  const WaitTargets* targets = nullptr;  // Null unless the wait may be a call.
  bool is_scope = false;
};

// How deep a wait is, from 1. kNoWait if it was not recorded.
using WaitLevel = uint32_t;
inline constexpr WaitLevel kNoWait = 0;

WaitLevel PushWait(const Recording& recording, const WaitRequest& request, const Caller& caller);
void PopWait(const Recording& recording, WaitLevel level, bool timed_out);

// Whether a framework or an annotation has already said what the thread is waiting for.
bool IsInsideScope(const Recording& recording);

// These open their own. The first is a point.
WaitLevel BeginWait(const WaitRequest& request, const Caller& caller);
void EndWait(WaitLevel level, bool timed_out = false);

// Publishes a wait for the length of `call`, which returns `timeout_result` if it gave up.
template <typename Call>
int WaitIn(const WaitRequest& request, const Caller& caller, Call call,
           int timeout_result = ETIMEDOUT) {
  const WaitLevel level = BeginWait(request, caller);
  const auto result = static_cast<int>(Guarded(call, [level] { EndWait(level); }));
  EndWait(level, result == timeout_result);
  return result;
}

}  // namespace waitgraph::shim
