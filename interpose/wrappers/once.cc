// pthread_once and C11 call_once. The flag has no owner field, so the initialiser is recorded as
// its holder.
#include <pthread.h>
#include <threads.h>

#include <utility>

#include "interpose/core/locked_callback.h"
#include "interpose/evidence/initialisers.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/real.h"

WG_REAL(pthread_once);
WG_REAL(call_once);

namespace waitgraph::shim {
namespace {

constexpr LockFamily kOnceFlag{
    .kind = ledger::Kind::kOnce, .counts_generations = false, .wait_is_scope = false};

struct OnceCall {
  LockedCallback callback;
  const void* flag;
  void (*initialise)();
};

// An initialiser takes no argument.
thread_local OnceCall* current_call;

void RunInitialiser() {
  OnceCall& call = *current_call;
  call.callback.Enter();
  EnterInitialiser(call.flag);
  call.initialise();
  LeaveInitialiser(call.flag);
}

template <typename Call>
int RunOnce(const void* flag, void (*initialise)(), const Caller& caller, Call real) {
  OnceCall call{{OpaqueLock(kOnceFlag, flag), 0, caller}, flag, initialise};
  OnceCall* outer_call = std::exchange(current_call, &call);
  const auto finish = [&] {
    call.callback.Leave();
    current_call = outer_call;
  };
  const auto result = static_cast<int>(Guarded(real, finish));
  finish();
  PassInitialiser(flag);
  return result;
}

}  // namespace

WG_EXPORT int pthread_once(pthread_once_t* flag, void (*initialise)()) {
  if (libc::IsDone(flag)) {
    PassInitialiser(flag);
    return real_pthread_once(flag, initialise);
  }
  return RunOnce(flag, initialise, ThisCaller(),
                 [flag] { return real_pthread_once(flag, RunInitialiser); });
}

WG_EXPORT void call_once(once_flag* flag, void (*initialise)()) {
  if (libc::IsDone(flag)) {
    PassInitialiser(flag);
    return real_call_once(flag, initialise);
  }
  RunOnce(flag, initialise, ThisCaller(), [flag] {
    real_call_once(flag, RunInitialiser);
    return 0;
  });
}

}  // namespace waitgraph::shim
