#include "libwaitgraph/capture/futex_waits.h"

#include "libwaitgraph/capture/glibc.h"

namespace waitgraph {

bool AddFutexWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter) {
  const ThreadState& thread = waiter.thread;
  const std::optional<FutexWait> futex = thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  if (!futex || !thread.is_settled || !thread.registers || waiter.target.memory == nullptr ||
      builder[waiter.actor].activity == Activity::kRunning) {
    return false;
  }
  const glibc::DecodedWait decoded = glibc::DecodeFutexWait(waiter.target, thread, *futex);
  Wait wait{.is_shared = decoded.waits_to_read,
            .patience = futex->has_timeout ? Patience::kTimed : Patience::kForever};
  if (decoded.kind == ResourceKind::kThreadExit) {
    const std::optional<ActorId> joined = builder.LiveThread(waiter.process, decoded.owner);
    if (!joined) return false;
    wait.resource = builder.ExitOf(*joined);
  } else if (IsLock(decoded.kind)) {
    wait.resource = locks.AwaitedWithOwner(waiter, decoded.kind, decoded.object, decoded.owner,
                                           decoded.is_process_shared);
  } else {
    wait.resource = builder.ResourceAt(waiter.process, decoded.kind, decoded.object).id;
  }
  builder[waiter.actor].waits.push_back(wait);
  return true;
}

}  // namespace waitgraph
