#include "libwaitgraph/capture/gil.h"

#include "libwaitgraph/capture/glibc.h"
#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {
namespace {

// Where the condition variable may be, if the thread is in a timed wait on one.
std::vector<Address> TimedCondvars(const ThreadState& thread) {
  if (const ledger::Wait* wait = RecordedWait(thread)) {
    const bool is_timed =
        wait->object.kind == ledger::Kind::kCondvar && (wait->object.mode & ledger::kGivesUp) != 0;
    return is_timed ? std::vector{Address{wait->object.address}} : std::vector<Address>();
  }
  const std::optional<FutexWait> futex = thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  return futex && futex->has_timeout ? glibc::PossibleCondvars(futex->word)
                                     : std::vector<Address>();
}

}  // namespace

// The waiter wakes every 5 ms, and so never looks blocked. But it never gives up either.
bool AddGilWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter) {
  for (const Address condvar : TimedCondvars(waiter.thread)) {
    const std::optional<pid_t> holder = GilHolder(waiter.target, condvar);
    if (!holder || *holder == waiter.thread.inner_tid) continue;
    const bool is_alive = builder.LiveThread(waiter.process, *holder).has_value();
    const ResourceId gil =
        locks.AwaitedWithOwner(waiter, ResourceKind::kGil, condvar, is_alive ? *holder : 0);
    Actor& actor = builder[waiter.actor];
    actor.waits.push_back({gil});
    actor.activity = Activity::kBlocked;
    // While the holder is stuck, a thread that has asked for the GIL can do nothing else.
    actor.is_settled = true;
    actor.wait_token = Raw(condvar);
    return true;
  }
  return false;
}

}  // namespace waitgraph
