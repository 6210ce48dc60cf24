// Abseil.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {
namespace {

GuardRows AbseilGuards() {
  using enum LockFunction::Role;
  constexpr ResourceKind kMutex = ResourceKind::kAbslMutex;
  return {.types = {{.name = "absl::MutexLock", .lock = "mu_"},
                    {.name = "absl::WriterMutexLock", .lock = "mu_"},
                    {.name = "absl::ReaderMutexLock", .lock = "mu_", .is_shared = true},
                    {.name = "absl::MutexLockMaybe", .lock = "mu_"},
                    {.name = "absl::ReleasableMutexLock", .lock = "mu_"}},
          .functions = {{"absl::Mutex::LockSlow*", kTakesOrShares, kMutex},
                        {"absl::Mutex::Lock*", kTakes, kMutex},
                        {"absl::Mutex::WriterLock*", kTakes, kMutex},
                        {"absl::Mutex::ReaderLock*", kShares, kMutex},
                        {"absl::Mutex::lock", kTakes, kMutex},
                        {"absl::Mutex::lock_shared", kShares, kMutex},
                        {"absl::Mutex::Await*", kWaitsWithout},
                        {"absl::CondVar::Wait*", kWaitsWithout}}};
}

}  // namespace

// A wait for a condition goes through the same code as one for the mutex.
Runtime AbseilRuntime() {
  return {
      .frames = {.modules = {"libabsl_*"}, .functions = {"absl::*"}},
      .guards = AbseilGuards(),
      .lock_code = {.functions = {"*::Mutex::LockSlow*", "*::SpinLock::SlowLock*"},
                    .reply_functions = {"*LockWhen*", "*::Mutex::Await*", "*::CondVar::Wait*",
                                        "*::Notification::Wait*", "*::BlockingCounter::Wait*"}}};
}

}  // namespace waitgraph
