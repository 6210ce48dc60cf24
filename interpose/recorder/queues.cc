#include "interpose/recorder/queues.h"

#include <algorithm>
#include <utility>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/modules.h"
#include "interpose/recorder/slots.h"
#include "interpose/recorder/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Kind;
using ledger::Object;
using ledger::ServedQueue;

// Between epoll_wait and its queue's mutex, a reactor takes at most its timers' lock.
constexpr int kReactorRelocks = 2;
// A task runs at least a call and a few frames below the loop that took it from the queue.
constexpr uint64_t kTaskDepth = 32;

Object QueueOf(pthread_mutex_t* mutex) {
  return ObjectAt(mutex, Kind::kQueue, 0, GenerationOf(StampOf(mutex)));
}

Touch TouchQueue(pthread_mutex_t* mutex) {
  return {QueueOf(mutex), static_cast<uint32_t>(++TouchCountOf(mutex))};
}

void ForgetPostTo(const Object& queue) {
  Touch* posts = thread_state.posts;
  Touch* end = std::remove_if(posts, posts + ledger::kMaxTargets, [&](const Touch& post) {
    return post.queue.address == queue.address;
  });
  std::fill(end, posts + ledger::kMaxTargets, Touch{});
}

ServedQueue& Serve(const Object& queue, uint64_t take_sp) {
  ServedQueue& service = AddService(queue);
  service.take_sp = service.take_sp == 0 ? take_sp : std::min(service.take_sp, take_sp);
  if (service.parks < UINT32_MAX) ++service.parks;
  return service;
}

void StartTask(const Touch& take) {
  thread_state.current_task = take;
  ForgetPosts();
}

bool HoldsOtherLocks(const ledger::Hold& own) {
  return std::any_of(thread_state.holds, thread_state.top, [&](const ledger::Hold& hold) {
    return CountsAsHeld(hold) && hold.lock.address != own.lock.address;
  });
}

}  // namespace

void NoteQueueTouch(pthread_mutex_t* mutex, const Caller& caller) {
  const Touch touch = TouchQueue(mutex);
  NoteRetaken(touch.queue);
  const ServedQueue* service = FindService(touch.queue);
  if (service == nullptr || caller.sp + kTaskDepth <= service->take_sp) return NotePost(touch);
  if ((StampOf(mutex) & kIdledOn) != 0 ||
      IsSameObject(thread_state.current_task.queue, touch.queue)) {
    StartTask(touch);
  }
}

void NotePost(const Touch& post) {
  ThreadState& thread = thread_state;
  if (thread.posts_awaited_at != 0) {
    // Taking a reply's mutex again is part of waiting for that reply.
    if (post.queue.address == thread.posts_awaited_at) return;
    ForgetPosts();
  }
  // The earliest ticket is kept: the task may be taken before the thread touches the queue again.
  const auto is_same = [&](const Touch& known) { return IsSameObject(known.queue, post.queue); };
  if (std::ranges::any_of(thread.posts, is_same)) return;
  std::shift_right(std::begin(thread.posts), std::end(thread.posts), 1);
  thread.posts[0] = post;
}

void RecordLoopTurn(const Object& loop) {
  const Recording recording;
  if (!recording) return;
  if (Serve(loop, 0).parks <= 2) RefreshOwnName();
  StartTask({loop, 1});  // Later than any post, which has ticket 0.
}

void RecordLoopIfQts(const Object& loop, const Caller& caller) {
  if (const Recording recording; recording && IsInLibrary(caller.pc, "/libQt")) Serve(loop, 0);
}

void RecordLoopPost(const Object& loop, OwnLoop own, const Caller& caller) {
  const Recording recording;
  if (!recording) return;
  const bool is_own = FindService(loop) != nullptr;
  if (is_own && own == OwnLoop::kRunsAtOnce) return;
  NotePost({loop, 0});
  if (is_own && own == OwnLoop::kCountsInLibrary) thread_state.routine_post = {loop, caller.pc};
}

Object TakeLastReleasedMutex() {
  // A released lock stays in the entry past the newest hold.
  Object& last = thread_state.top->lock;
  return last.kind == Kind::kMutex ? std::exchange(last, {}) : Object{};
}

bool ClaimPosts(ledger::Pointer address, ledger::Pointer pc) {
  ThreadState& thread = thread_state;
  if (const auto [loop, poster] = std::exchange(thread.routine_post, {}); poster != 0) {
    if (FindModule(poster) == nullptr) UpdateModules();
    if (FindModule(poster) != FindModule(pc)) ForgetPostTo(loop);
  }
  if (thread.posts_awaited_at != 0 && thread.posts_awaited_at != address) ForgetPosts();
  if (thread.posts[0].queue.kind == Kind::kNone) return false;
  thread.posts_awaited_at = address;
  return true;
}

void ForgetPosts() {
  std::ranges::fill(thread_state.posts, Touch{});
  thread_state.posts_awaited_at = 0;
}

bool NotePark(pthread_mutex_t* mutex, const void* condvar, const ledger::Hold& hold) {
  ThreadState& thread = thread_state;
  const Object queue = QueueOf(mutex);
  Stamp& stamp = StampOf(mutex);
  ForgetPostTo(queue);
  // A reply's mutex is new, and nobody but its waiter has used it yet. No worker idles under a
  // lock.
  const bool under_lock = HoldsOtherLocks(hold);
  const bool is_own_queue = IsSameObject(thread.current_task.queue, queue);
  const bool is_reply = (stamp & kIdledOn) == 0 &&
                        (under_lock || (WasFirstTakenByThisThread(stamp) && !is_own_queue)) &&
                        ClaimPosts(queue.address);
  if (!is_reply) ForgetPosts();
  if (under_lock) return is_reply;

  // A worker's first wait can look like one for a reply, so both kinds count as serving.
  stamp |= is_reply ? kParkedOn : kParkedOn | kIdledOn;
  ServedQueue& service = Serve(queue, hold.site.sp());
  service.condvar = AsWord(condvar);
  if (service.parks == 1 && !is_reply) RefreshOwnName();
  if (!is_reply || thread.current_task.queue.kind == Kind::kNone) thread.current_task.queue = queue;
  return is_reply;
}

void NoteUnpark(pthread_mutex_t* mutex) {
  if (IsSameObject(thread_state.current_task.queue, QueueOf(mutex))) {
    thread_state.current_task = TouchQueue(mutex);
  }
}

void NoteCondvarDestroyed(const void* condvar) {
  for (ServedQueue& service : OwnSlot().served) {
    if (service.condvar != AsWord(condvar)) continue;
    if (IsSameObject(thread_state.current_task.queue, service.queue))
      thread_state.current_task = {};
    service = {};
  }
}

void NoteReactorSleep() {
  ThreadState& thread = thread_state;
  ForgetPosts();
  const Object mutex = TakeLastReleasedMutex();
  if (thread.top != thread.holds || mutex.kind == Kind::kNone) return;
  thread.reactor_mutex = mutex;
  thread.reactor_mutex.kind = Kind::kQueue;
  thread.reactor_relocks_left = kReactorRelocks;
  thread.limit = nullptr;
  if (Serve(thread.reactor_mutex, thread.top->site.sp()).parks == 1) RefreshOwnName();
}

void NoteReactorRelock(pthread_mutex_t* mutex, const Caller& caller) {
  ThreadState& thread = thread_state;
  --thread.reactor_relocks_left;
  if (!IsSameObject(thread.reactor_mutex, QueueOf(mutex))) return;
  thread.reactor_relocks_left = 0;
  Serve(thread.reactor_mutex, caller.sp);
  StampOf(mutex) |= kParkedOn | kIdledOn;
}

void NoteReactorInterrupt() {
  const ledger::Object& newest = thread_state.top[-1].lock;
  if (newest.kind != Kind::kMutex || newest.state != ledger::HoldState::kHeld) return;
  // The mutex of a reactor that has never woken has no flag yet. It is left without one, since
  // epoll_ctl under a lock is common, and a post to a queue that nobody serves means nothing.
  NotePost({ObjectAt(At<void>(newest.address), Kind::kQueue, 0, newest.generation), 0});
}

ServedQueue* FindService(const Object& queue) {
  for (ServedQueue& service : OwnSlot().served) {
    if (IsSameObject(service.queue, queue) && service.queue.kind == queue.kind) return &service;
  }
  return nullptr;
}

ServedQueue& AddService(const Object& queue) {
  if (ServedQueue* known = FindService(queue)) return *known;
  // A declared executor outranks any queue, and a queue that is often waited on one that is not.
  ServedQueue& weakest = *std::ranges::min_element(
      OwnSlot().served, {},
      [](const ServedQueue& service) { return (uint64_t{service.depth} << 32) + service.parks; });
  weakest = {};
  OrderStores();
  weakest.queue = queue;
  return weakest;
}

void RemoveService(ServedQueue& service) {
  ledger::Root& root = LedgerRoot();
  const uint32_t index = Add(root.former_server_count, 1) % ledger::kFormerServers;
  root.former_servers[index] = {service.queue, OwnSlot().thread};
  ledger::Label* label = service.depth > 0 ? FindLabel(service.queue.address) : nullptr;
  if (label != nullptr && label->generation == service.queue.generation) {
    label->last_server = OwnSlot().thread;
    Add(label->servers, UINT32_MAX);
  }
  service = {};
}

const ThreadSlot* FindServer(const Object& executor) {
  const auto serves = [&](const ThreadSlot& slot) {
    return std::ranges::any_of(slot.shared.served, [&](const ServedQueue& service) {
      return IsSameObject(service.queue, executor);
    });
  };
  // A search of every slot would make each call slower by the number of threads.
  const ThreadSlot*& hint = thread_state.recent_servers[Mix(0, executor.address) >> 62];
  if (hint == nullptr || !serves(*hint)) hint = FindSlotIf(serves);
  return hint;
}

Object CurrentExecutor() {
  const ServedQueue* innermost = nullptr;
  for (const ServedQueue& service : OwnSlot().served) {
    if (service.depth > 0 && (innermost == nullptr || service.take_sp < innermost->take_sp)) {
      innermost = &service;
    }
  }
  return innermost != nullptr ? innermost->queue : thread_state.current_task.queue;
}

void RetireServices() {
  for (ServedQueue& service : OwnSlot().served) {
    const bool is_current = IsSameObject(service.queue, thread_state.current_task.queue);
    if (service.queue.kind != Kind::kNone && (is_current || service.depth > 0)) {
      RemoveService(service);
    }
    service = {};
  }
}

}  // namespace waitgraph::shim
