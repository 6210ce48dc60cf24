#include "interpose/evidence/queues.h"

#include "interpose/abi/call_rules.h"
#include "interpose/core/holds.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/channels.h"
#include "interpose/evidence/lock_history.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/served_queues.h"

namespace waitgraph::shim {
namespace {

using ledger::Object;
using ledger::ServedQueue;

Touch TouchQueue(const Object& queue, Marks& marks) {
  return {queue, static_cast<uint32_t>(++marks.feature_word)};
}

}  // namespace

// Every lock of a queue's mutex comes here, and the calls would cost more than their work.
WG_FLATTEN void NoteQueueTouch(const Recording& recording, const Object& mutex, Marks& marks,
                               const Caller& caller) {
  NoteRetaken(recording, mutex);
  NoteReturnToQueue(recording, mutex, caller);
  const Touch touch = TouchQueue(QueueBehind(mutex.address, GenerationOf(marks.stamp)), marks);
  const ServedQueue* served = FindServedQueue(recording, touch.queue);
  const call_rules::Meaning meaning = call_rules::MeaningOf(
      {.is_server = served != nullptr,
       .sp = caller.sp,
       .idle_sp = served != nullptr ? served->take_sp : 0,
       .mutex_was_idled_on = (marks.stamp & kIdledOn) != 0,
       .runs_task_from_mutex = IsSameObject(CurrentTake(recording).queue, touch.queue)});
  if (meaning == call_rules::Meaning::kPost) NotePost(recording, touch);
  if (meaning == call_rules::Meaning::kTake) NoteTake(recording, touch);
}

const WaitTargets* NotePark(const Recording& recording, ledger::Pointer condvar,
                            const ledger::Hold& hold, Marks& marks) {
  const Object queue = QueueBehind(hold.lock.address, GenerationOf(marks.stamp));
  Object& current = CurrentTake(recording).queue;
  ForgetPostTo(recording, queue);
  const call_rules::Park park{
      .holds_other_locks = HoldsOtherLocks(recording, hold.lock.address),
      .mutex_was_idled_on = (marks.stamp & kIdledOn) != 0,
      .was_first_to_take_mutex = WasFirstTakenByThisThread(recording, marks.stamp),
      .runs_task_from_mutex = IsSameObject(current, queue)};
  const WaitTargets* called = MayAwaitReply(park) ? ClaimPosts(recording, queue.address) : nullptr;
  const bool is_reply = called != nullptr;
  if (!is_reply) ForgetPosts(recording);
  if (!Serves(park)) return called;

  marks.stamp |= is_reply ? kParkedOn : kParkedOn | kIdledOn;
  ServedQueue& served = NoteIdling(recording, queue, hold.site.sp());
  served.condvar = condvar;
  if (served.parks == 1 && !is_reply) RefreshOwnName(recording);
  if (!is_reply || current.kind == ledger::Kind::kNone) current = queue;
  return called;
}

void NoteUnpark(const Recording& recording, ledger::Pointer mutex, Marks& marks,
                const Caller& caller) {
  const Object queue = QueueBehind(mutex, GenerationOf(marks.stamp));
  NoteIdleSite(recording, queue, caller);
  Touch& take = CurrentTake(recording);
  if (IsSameObject(take.queue, queue)) take = TouchQueue(queue, marks);
}

void NoteCondvarDestroyed(const Recording& recording, ledger::Pointer condvar) {
  Touch& take = CurrentTake(recording);
  for (ServedQueue& served : OwnSlot(recording).served) {
    if (served.condvar != condvar) continue;
    if (IsSameObject(take.queue, served.queue)) take = {};
    served = {};
  }
}

}  // namespace waitgraph::shim
