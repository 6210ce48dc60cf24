#include "interpose/evidence/posts.h"

#include <algorithm>
#include <utility>

#include "interpose/core/feature_state.h"
#include "interpose/core/modules.h"

namespace waitgraph::shim {
namespace {

struct Posts {
  Touch recent[ledger::kMaxTargets];
  ledger::Pointer awaited_at;  // The wait that claimed them, which may be made again.
  WaitTargets claimed;
  ledger::Object routine_loop;
  ledger::Pointer routine_pc;
};

constinit thread_local PerThread<Posts> posts_of_thread;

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
  posts.routine_loop = loop;
  posts.routine_pc = pc;
}

std::span<const Touch, ledger::kMaxTargets> RecentPosts(const Recording& recording) {
  return posts_of_thread.Of(recording).recent;
}

const WaitTargets* ClaimPosts(const Recording& recording, ledger::Pointer address,
                              ledger::Pointer pc) {
  Posts& posts = posts_of_thread.Of(recording);
  if (const ledger::Pointer poster = std::exchange(posts.routine_pc, 0); poster != 0) {
    if (FindModule(poster) == nullptr) UpdateModules(recording);
    if (FindModule(poster) != FindModule(pc)) ForgetPostTo(recording, posts.routine_loop);
  }
  if (posts.awaited_at != 0 && posts.awaited_at != address) ForgetPosts(recording);
  if (posts.recent[0].queue.kind == ledger::Kind::kNone) return nullptr;
  posts.awaited_at = address;
  for (size_t i = 0; i < ledger::kMaxTargets; ++i) posts.claimed[i] = posts.recent[i].queue;
  return &posts.claimed;
}

void ForgetPosts(const Recording& recording) {
  Posts& posts = posts_of_thread.Of(recording);
  std::ranges::fill(posts.recent, Touch{});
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
