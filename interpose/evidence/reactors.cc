#include "interpose/evidence/reactors.h"

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/queues.h"
#include "interpose/evidence/served_queues.h"

namespace waitgraph::shim {
namespace {

// Between epoll_wait and its queue's mutex, a reactor takes at most its timers' lock.
constexpr int kReactorRelocks = 2;

struct Reactor {
  ledger::Object queue;
  int relocks_left;
};

constinit thread_local PerThread<Reactor> reactor_of_thread;

}  // namespace

void ResetReactor(const Recording& recording) { reactor_of_thread.Of(recording) = {}; }

void NoteReactorSleep(const Recording& recording) {
  ForgetPosts(recording);
  const auto [mutex, taken_at_sp] = TakeLastReleasedMutex(recording);
  if (!HoldsNothing(recording) || mutex.kind == ledger::Kind::kNone) return;
  Reactor& reactor = reactor_of_thread.Of(recording);
  if (reactor.relocks_left == 0) WatchLocks(recording);
  reactor = {mutex, kReactorRelocks};
  reactor.queue.kind = ledger::Kind::kQueue;
  if (NoteIdling(recording, reactor.queue, taken_at_sp).parks == 1) RefreshOwnName(recording);
}

void NoteReactorRelock(const Recording& recording, const ledger::Object& lock, Marks* marks,
                       const Caller& caller) {
  Reactor& reactor = reactor_of_thread.Of(recording);
  if (reactor.relocks_left == 0 || lock.kind != ledger::Kind::kMutex) return;
  --reactor.relocks_left;
  if (marks != nullptr && IsSameObject(reactor.queue, lock)) {
    reactor.relocks_left = 0;
    NoteIdling(recording, reactor.queue, caller.sp);
    marks->stamp |= kParkedOn | kIdledOn;
  }
  if (reactor.relocks_left == 0) UnwatchLocks(recording);
}

void NoteReactorInterrupt(const Recording& recording) {
  const ledger::Object newest = NewestLock(recording);
  if (newest.kind != ledger::Kind::kMutex || newest.state != ledger::HoldState::kHeld) return;
  // The mutex of a reactor that has never woken has no flag yet. It is left without one, since
  // epoll_ctl under a lock is common, and a post to a queue that nobody serves means nothing.
  NotePost(recording, {QueueBehind(newest.address, newest.generation), 0});
}

}  // namespace waitgraph::shim
