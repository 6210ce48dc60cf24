// absl::Mutex.
#include <absl/synchronization/mutex.h>

#include "tests/scenarios/programs/scenario.h"

absl::Mutex metrics_mutex(absl::kConstInit);
absl::Mutex channel_mutex(absl::kConstInit);

SCENARIO(absl_inversion) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  Invert([] { metrics_mutex.Lock(); }, [] { channel_mutex.Lock(); });
}

SCENARIO(inversion_in_lock_when) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  static const bool kIsReady = true;
  Invert([] { metrics_mutex.LockWhen(absl::Condition(&kIsReady)); },
         [] { channel_mutex.LockWhen(absl::Condition(&kIsReady)); });
}

SCENARIO(correct) {
  bool is_done = false;
  absl::CondVar changed;
  const auto finish_slowly = [&] {
    const absl::MutexLock lock(&metrics_mutex);
    Linger();
    is_done = true;
    changed.Signal();
  };
  const absl::MutexLock lock(&metrics_mutex);
  std::thread(finish_slowly).detach();
  metrics_mutex.Await(absl::Condition(&is_done));
  is_done = false;
  std::thread(finish_slowly).detach();
  while (!is_done) changed.Wait(&metrics_mutex);
  is_done = false;
  Check(!metrics_mutex.AwaitWithTimeout(absl::Condition(&is_done), absl::Milliseconds(1)),
        "timeout");
}
