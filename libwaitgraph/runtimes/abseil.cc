// Abseil.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

// A wait for a condition goes through the same code as one for the mutex.
Runtime AbseilRuntime() {
  return {
      .frames = {.modules = {"libabsl_*"}},
      .lock_code = {.functions = {"*::Mutex::LockSlow*", "*::SpinLock::SlowLock*"},
                    .reply_functions = {"*LockWhen*", "*::Mutex::Await*", "*::CondVar::Wait*",
                                        "*::Notification::Wait*", "*::BlockingCounter::Wait*"}}};
}

}  // namespace waitgraph
