#include "interpose/evidence/reactors.h"

#include <algorithm>

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/labels.h"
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

// Descriptors that share a cell can make one loop look like two, but never two like one.
constinit uint32_t eventfd_generations[1024] = {};

uint32_t& GenerationOfEventfd(int fd) {
  return eventfd_generations[AsWord(fd) % std::size(eventfd_generations)];
}

bool IsOnEventfd(const ledger::ServedQueue& served) {
  constexpr ledger::Pointer kLowestObject = 1 << 16;
  return served.queue.kind == ledger::Kind::kQueue && served.queue.address < kLowestObject &&
         IsSameObject(served.queue, LoopOfEventfd(static_cast<int>(served.queue.address) - 1));
}

bool IsAroundEpollWait(const ledger::ServedQueue& served) {
  return served.queue.kind == ledger::Kind::kQueue && served.condvar == 0 && served.take_sp != 0;
}

}  // namespace

void NoteNewEventfd(int fd) { Add(GenerationOfEventfd(fd), 1); }

// No object lives at so low an address.
ledger::Object LoopOfEventfd(int fd) {
  return ObjectAt(At<void>(AsWord(fd) + 1), ledger::Kind::kQueue, 0, Load(GenerationOfEventfd(fd)));
}

ledger::Object ExecutorBehind(const Recording& recording, const ThreadSlot& server,
                              const ledger::Object& queue) {
  const auto& served = server.shared.served;
  const auto* loop = std::ranges::find_if(served, IsOnEventfd);
  const auto is_this_guess = [&](const ledger::ServedQueue& each) {
    return IsSameObject(each.queue, queue) && IsAroundEpollWait(each);
  };
  // A label is the user's word that it is an executor.
  const bool yields = loop != std::end(served) && std::ranges::any_of(served, is_this_guess) &&
                      FindLabel(recording, queue.address) == nullptr;
  return yields ? loop->queue : queue;
}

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
