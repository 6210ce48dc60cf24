#include "libwaitgraph/capture/waits/polled_locks.h"

#include <algorithm>

namespace waitgraph {
namespace {

// Where the condition variable may be, if the thread is in a timed wait on one.
std::vector<Address> TimedCondvars(const ThreadState& thread, const Runtimes& runtimes) {
  if (const ledger::Wait* wait = RecordedWait(thread)) {
    const bool is_timed =
        wait->object.kind == ledger::Kind::kCondvar && (wait->object.mode & ledger::kGivesUp) != 0;
    return is_timed ? std::vector{Address{wait->object.address}} : std::vector<Address>();
  }
  const std::optional<FutexWait> futex = thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  return futex && futex->has_timeout ? runtimes.CondvarsAround(futex->word)
                                     : std::vector<Address>();
}

}  // namespace

bool PolledLocks::AddWait(const Subject& waiter) {
  Target& target = waiter.target;
  if (target.memory == nullptr) return false;
  for (const Address condvar : TimedCondvars(waiter.thread, *target.runtimes)) {
    const std::optional<RuntimeWait> wait =
        target.runtimes->ExplainPolling(target.AsScene(), condvar);
    if (!wait || wait->owner == waiter.thread.inner_tid) continue;
    const bool is_alive = builder_.LiveThread(waiter.process, wait->owner).has_value();
    const ResourceId lock =
        locks_.AwaitedWithOwner(waiter, wait->kind, wait->object, is_alive ? wait->owner : 0);
    if (!Contains(lock)) awaited_.push_back(lock);
    Actor& actor = builder_[waiter.actor];
    actor.waits.push_back({lock});
    actor.activity = Activity::kBlocked;
    // While the holder is stuck, a thread that has asked for the lock can do nothing else.
    actor.is_settled = true;
    actor.wait_token = Raw(condvar);
    return true;
  }
  return false;
}

bool PolledLocks::Contains(ResourceId resource) const {
  return std::ranges::find(awaited_, resource) != awaited_.end();
}

}  // namespace waitgraph
