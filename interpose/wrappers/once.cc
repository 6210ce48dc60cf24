// pthread_once and C11 call_once. The flag has no owner field, so the initialiser is recorded as
// its holder.
#include <pthread.h>
#include <threads.h>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

WG_REAL(pthread_once);
WG_REAL(call_once);

namespace waitgraph::shim {
namespace {

constexpr int kOnceDone = 2;

struct OnceCall {
  ledger::Object flag;
  void (*initialise)();
  Caller caller;
  WaitLevel level;
  bool is_holder;
};

// An initialiser takes no argument.
thread_local OnceCall* current_call;

void RunInitialiser() {
  OnceCall& call = *current_call;
  if (const Recording recording; recording) {
    PopWait(call.level, false);
    AddHold(call.flag, call.caller);
    call.level = kNoWait;
    call.is_holder = true;
  }
  call.initialise();
}

template <typename Call>
int RunOnce(const void* flag, void (*initialise)(), const Caller& caller, Call real) {
  OnceCall call{ObjectAt(flag, ledger::Kind::kOnce), initialise, caller, kNoWait, false};
  OnceCall* outer_call = current_call;
  current_call = &call;
  call.level = BeginWait({.object = call.flag}, caller);
  const auto finish = [&] {
    EndWait(call.level);
    if (call.is_holder) RecordRelease(flag);
    current_call = outer_call;
  };
  const auto result = static_cast<int>(Guarded(real, finish));
  finish();
  return result;
}

}  // namespace

WG_EXPORT int pthread_once(pthread_once_t* flag, void (*initialise)()) {
  if ((Load(*flag) & kOnceDone) != 0) return real_pthread_once(flag, initialise);
  return RunOnce(flag, initialise, ThisCaller(),
                 [flag] { return real_pthread_once(flag, RunInitialiser); });
}

WG_EXPORT void call_once(once_flag* flag, void (*initialise)()) {
  if ((Load(flag->__data) & kOnceDone) != 0) return real_call_once(flag, initialise);
  RunOnce(flag, initialise, ThisCaller(), [flag] {
    real_call_once(flag, RunInitialiser);
    return 0;
  });
}

}  // namespace waitgraph::shim
