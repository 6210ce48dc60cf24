// Publishing what the calling thread waits for. Waits nest: a framework's call encloses the futex
// that it sleeps on, and a signal handler may wait inside any other wait.
#pragma once

#include <cerrno>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/site.h"
#include "interpose/recorder/unwind_guard.h"

namespace waitgraph::shim {

struct WaitRequest {
  ledger::Object object;
  ledger::Object mutex = {};
  ledger::Object last_released = {};
  bool may_be_call = false;  // The queues that the thread just posted to are recorded with it.
  bool is_scope = false;
};

// How deep a wait is, from 1. kNoWait if it was not recorded.
using WaitLevel = uint32_t;
inline constexpr WaitLevel kNoWait = 0;

// CLOCK_MONOTONIC.
uint64_t NowUs();

// These need an open Recording.
WaitLevel PushWait(const WaitRequest& request, const Caller& caller);
void PopWait(WaitLevel level, bool timed_out);

// Whether a framework or an annotation has already said what the thread is waiting for.
bool IsInsideScope();

// These open their own.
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
