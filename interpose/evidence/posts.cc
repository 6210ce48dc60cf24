#include "interpose/evidence/posts.h"

#include <algorithm>

#include "interpose/abi/call_rules.h"
#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/core/modules.h"

namespace waitgraph::shim {
namespace {

// Waits that were counted as calls, and may yet turn out to have been a lock's own.
struct CountedCalls {
  ledger::Incident* incident;
  ledger::Pointer address;
  ledger::Pointer mutex;       // Of a condition wait.
  ledger::Pointer outer_lock;  // Or 0.
  uint32_t count;
  bool is_in_same_task;
};

struct Posts {
  Touch recent[ledger::kMaxTargets];
  ledger::Pointer awaited_at;  // The wait that claimed them, which may be made again.
  WaitTargets claimed;
  ledger::Pointer routine_pc;
  CountedCalls counted[2];  // Newest first. One lock may be taken inside another.
};

constinit thread_local PerThread<Posts> posts_of_thread;

ledger::Pointer InnermostLockBut(const Recording& recording, ledger::Pointer mutex) {
  ledger::Pointer innermost = 0;
  for (const ledger::Hold& hold : CurrentHolds(recording)) {
    if (CountsAsHeld(hold) && hold.lock.address != mutex) innermost = hold.lock.address;
  }
  return innermost;
}

}  // namespace

void ResetPosts(const Recording& recording) { posts_of_thread.Of(recording) = {}; }

void NotePost(const Recording& recording, const Touch& post) {
  Posts& posts = posts_of_thread.Of(recording);
  if (posts.awaited_at != 0) {
    // Taking a reply's mutex again is part of waiting for that reply.
    if (post.queue.address == posts.awaited_at) return;
    ForgetPosts(recording);
  }
  // The earliest ticket is kept: the task may be taken before the thread touches the queue again.
  for (const Touch& known : posts.recent) {
    if (IsSameObject(known.queue, post.queue)) return;
  }
  std::shift_right(std::begin(posts.recent), std::end(posts.recent), 1);
  posts.recent[0] = post;
}

void NotePostIsRoutine(const Recording& recording, const ledger::Object& loop, ledger::Pointer pc) {
  Posts& posts = posts_of_thread.Of(recording);
  for (Touch& post : posts.recent) {
    if (IsSameObject(post.queue, loop)) post.queue.mode |= ledger::kRoutinePost;
  }
  posts.routine_pc = pc;
}

std::span<const Touch, ledger::kMaxTargets> RecentPosts(const Recording& recording) {
  return posts_of_thread.Of(recording).recent;
}

const WaitTargets* ClaimPosts(const Recording& recording, ledger::Pointer address,
                              ledger::Pointer pc) {
  Posts& posts = posts_of_thread.Of(recording);
  for (size_t i = ledger::kMaxTargets; i-- > 0;) {
    const ledger::Object queue = posts.recent[i].queue;
    if ((queue.mode & ledger::kRoutinePost) == 0) continue;
    if (FindModule(posts.routine_pc) == nullptr) UpdateModules(recording);
    const bool is_elsewhere = FindModule(posts.routine_pc) != FindModule(pc);
    if (!call_rules::MayBeCall({.post_was_routine = true, .program_made_the_wait = is_elsewhere}))
      ForgetPostTo(recording, queue);
  }
  if (posts.awaited_at != 0 && posts.awaited_at != address) ForgetPosts(recording);
  if (posts.recent[0].queue.kind == ledger::Kind::kNone) return nullptr;
  posts.awaited_at = address;
  for (size_t i = 0; i < ledger::kMaxTargets; ++i) posts.claimed[i] = posts.recent[i].queue;
  return &posts.claimed;
}

void NoteCountedCall(const Recording& recording, ledger::Pointer address, ledger::Pointer mutex,
                     ledger::Incident& incident) {
  auto& counted = posts_of_thread.Of(recording).counted;
  if (counted[0].incident != &incident || counted[0].address != address ||
      !counted[0].is_in_same_task) {
    counted[1] = counted[0];
    counted[0] = {&incident, address, mutex, InnermostLockBut(recording, mutex), 0, true};
  }
  ++counted[0].count;
}

void NoteNextTask(const Recording& recording, const ledger::Object& queue) {
  // Letting go of a lock that is built on a mutex looks like taking a task from that.
  for (CountedCalls& calls : posts_of_thread.Of(recording).counted)
    calls.is_in_same_task &= calls.mutex == queue.address;
}

void NoteOwnWake(const Recording& recording, ledger::Pointer address) {
  Posts& posts = posts_of_thread.Of(recording);
  if (posts.awaited_at == address) posts.awaited_at = 0;
  for (CountedCalls& calls : posts.counted) {
    if (calls.address != address || calls.incident == nullptr) continue;
    const bool keeps_outer_lock =
        calls.outer_lock == 0 || FindHold(recording, At<void>(calls.outer_lock)) != nullptr;
    if (call_rules::ReleasesLock(
            {.is_in_same_task = calls.is_in_same_task, .keeps_outer_lock = keeps_outer_lock})) {
      Add(calls.incident->count, -uint64_t{calls.count});
    }
    calls = {};
  }
}

void KeepCountedCalls(const Recording& recording, ledger::Pointer address) {
  for (CountedCalls& calls : posts_of_thread.Of(recording).counted) {
    if (calls.address == address) calls = {};
  }
}

void ForgetPosts(const Recording& recording) {
  Posts& posts = posts_of_thread.Of(recording);
  if (posts.recent[0].queue.kind != ledger::Kind::kNone) std::ranges::fill(posts.recent, Touch{});
  posts.awaited_at = 0;
}

void ForgetPostTo(const Recording& recording, const ledger::Object& queue) {
  auto& recent = posts_of_thread.Of(recording).recent;
  Touch* end = std::remove_if(std::begin(recent), std::end(recent), [&](const Touch& post) {
    return post.queue.address == queue.address;
  });
  std::fill(end, std::end(recent), Touch{});
}

}  // namespace waitgraph::shim
